"""The kinds of component that flmopt brings. Importing a kind's module registers it."""

from flmopt.lm.components import cache, document_cache, graph, product, recurrent

__all__ = ["cache", "document_cache", "graph", "product", "recurrent"]
