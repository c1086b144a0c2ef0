"""A model as a picture: SVG for pages and notebooks, and DOT for Graphviz."""

import textwrap
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from flmopt.corpus.corpus import Corpus
from flmopt.errors import ModelError
from flmopt.files import PathLike, write_text
from flmopt.lm.events import Events
from flmopt.lm.model_spec import ModelSpec
from flmopt.lm.panels import Section
from flmopt.model.base import LanguageModel
from flmopt.model.encoder import held_out_events
from flmopt.model.model import Model
from flmopt.report.layout import LINE, lay_out
from flmopt.report.render import render

_SAMPLE = 5000  # events
_MIN_WIDTH, _LETTER, _MARGIN = 480, 7, 12  # pixels
_LEGEND = (
    "In a graph, a box is a context with its {}. It backs off along the edges below it, and blue "
    "marks the path that the caption tells. W(-1) is the factor W one token back."
)


@dataclass(frozen=True)
class Drawing:
    sections: list[Section] = field(repr=False)
    legend: str

    @property
    def svg(self) -> str:
        """All the panels, one below another, each under its title and sentence."""
        panels = [(section, panel) for section in self.sections for panel in section.panels]
        pictures = [lay_out(panel) for _, panel in panels]
        width = max(_MIN_WIDTH, *(picture.width for picture in pictures))
        blocks: list[dict[str, Any]] = []
        top: float = _MARGIN
        for (section, panel), picture in zip(panels, pictures, strict=True):
            title = f"{self.member_name(section)}{panel.kind}".capitalize()
            lines = textwrap.wrap(panel.sentence, int(width / _LETTER), break_on_hyphens=False)
            start = top + LINE * (len(lines) + 2)
            blocks.append({"top": top, "lines": [title, *lines], "start": start, "of": picture})
            top = start + picture.height + LINE
        legend = textwrap.wrap(self.legend, int(width / _LETTER))
        size = {"width": width + 2 * _MARGIN, "height": top + LINE * (len(legend) + 1)}
        return render("drawing.svg", blocks=blocks, legend=legend, foot=top, **size)

    @property
    def dot(self) -> str:
        return render("drawing.dot", drawing=self)

    def member_name(self, section: Section) -> str:
        several = len(self.sections) > 1
        return f"Member {section.number}, weight {section.weight:.2f}: " if several else ""

    def save(self, path: PathLike) -> None:
        suffix = Path(path).suffix.lower()
        if suffix not in (".svg", ".dot"):
            raise ModelError(f"{path}: a drawing is SVG or DOT. End the name in .svg or .dot.")
        write_text(path, [self.svg if suffix == ".svg" else self.dot])

    def _repr_svg_(self) -> str:
        return self.svg


def draw(subject: ModelSpec | LanguageModel, text: Corpus | None = None) -> Drawing:
    """Draw a spec or a model. Given a text, a model's weights are their means over it."""
    spec = subject.spec if isinstance(subject, Model) else subject
    if not isinstance(spec, ModelSpec):
        raise ModelError("This model has no backoff graph. Draw a spec, or a model of counts.")
    legend = _LEGEND.format(spec.smoothing)
    if not spec.weights_vary:
        return Drawing(spec.sections(), legend)
    queries, weights = None, "are those for a context seen 20 times with 10 different values"
    if text is not None:
        if not isinstance(subject, Model):
            raise ModelError("A spec has no counts to weigh on a text. Draw its model.npz.")
        queries = subject.queries(sample_events(subject, text))
        weights = f"are means over {len(queries.events):,} events of {Path(text.name).name}"
    legend += f" The weights vary with the counts; these {weights}."
    return Drawing(spec.sections(queries), legend)


def sample_events(model: Model, text: Corpus) -> Events:
    """A few thousand events, spread evenly over a text."""
    events = held_out_events(model.encoder, model.frontend.prepare(text, False), model.child)
    return events.take(np.arange(0, len(events), -(-len(events) // _SAMPLE)))
