"""The errors that a user's input can cause. Each message gives the cause and the remedy."""


class FlmoptError(Exception):
    """Base of all errors that flmopt raises on purpose."""


class CorpusError(FlmoptError):
    """A text cannot be read, or lacks what a model needs."""


class SpecError(FlmoptError):
    """A model specification is broken."""


class ModelError(FlmoptError):
    """A stored model cannot be opened."""


class SearchError(FlmoptError):
    """A search cannot run with these settings or in this folder."""


class ArgumentError(FlmoptError, TypeError):
    """A Python call has an unknown option, or an argument of the wrong kind."""
