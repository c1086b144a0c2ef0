"""A model as a picture: PDF for papers, SVG for pages and notebooks, and DOT for Graphviz."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from flmopt.arguments import checked
from flmopt.corpus.given import TextLike
from flmopt.corpus.make import as_corpus
from flmopt.errors import ModelError
from flmopt.files import PathLike, write_bytes
from flmopt.lm import wording
from flmopt.lm.mixture import Mixture
from flmopt.lm.model_spec import ModelSpec
from flmopt.lm.panels import Panel, Section
from flmopt.lm.wording import counted
from flmopt.model.loading import ModelLike, as_subject
from flmopt.model.mean_weights import with_mean_weights
from flmopt.model.model import Model
from flmopt.report.layout import lay_out
from flmopt.report.render import render
from flmopt.report.shapes import Picture
from flmopt.report.sheet import sheet

_SCREEN_ZOOM = 1.3  # since type of 7 points is small on a screen


@dataclass(frozen=True)
class Drawing:
    """It has no title or legend. `caption` explains it, in words that a paper can use."""

    sections: list[Section] = field(repr=False)
    caption: str
    caches: tuple[str, ...] = ()
    detail: bool = False

    @property
    def has_parts(self) -> bool:
        """Whether it is more than one graph, so that its parts need names."""
        first, *others = _panels(self.sections)
        return bool(others or self.caches or not first.path)

    @property
    def picture(self) -> Picture:
        if self.has_parts:
            return sheet(self.sections, self.caches, self.detail)
        return lay_out(self.sections[0].panels[0], self.detail)

    @property
    def svg(self) -> str:
        return render("drawing.svg", picture=self.picture, zoom=_SCREEN_ZOOM)

    @property
    def pdf(self) -> bytes:
        """Vector PDF at the size for print, with its fonts embedded."""
        from flmopt.report.pdf import pdf_of

        return pdf_of(render("drawing.svg", picture=self.picture, zoom=1))

    @property
    def dot(self) -> str:
        return render("drawing.dot", drawing=self)

    @checked
    def save(self, path: PathLike) -> None:
        """The name's ending chooses the format: .pdf, .svg or .dot."""
        suffix = Path(path).suffix.lower()
        if suffix not in (".pdf", ".svg", ".dot"):
            raise ModelError(f"{path}: cannot tell the format. End the name in .pdf, .svg or .dot.")
        content = getattr(self, suffix[1:])
        write_bytes(path, [content if isinstance(content, bytes) else content.encode()])

    def __repr__(self) -> str:
        return f"<Drawing of {counted(len(list(_panels(self.sections))), 'part')}>"

    def _repr_svg_(self) -> str:
        return self.svg


@checked
def draw(
    subject: ModelSpec | ModelLike, text: TextLike | None = None, *, detail: bool = False
) -> Drawing:
    """Draw a spec or a model, small enough for a paper's column.

    A mixture's weights are their means on the dev text of its search, or on `text` if it is given.
    `detail` adds each node's smoothing and the numbers on the edges, and makes the drawing larger.
    """
    subject, text = as_subject(subject), None if text is None else as_corpus(text)
    spec = subject.spec if isinstance(subject, Model) else subject
    if not isinstance(spec, ModelSpec):
        raise ModelError("This model has no backoff graph. Draw a spec, or a model of counts.")
    measured_on = "the development text"
    if text is not None and spec.weights_vary:
        if not isinstance(subject, Model):
            raise ModelError("A spec has no counts to weigh on a text. Draw its model.npz.")
        spec, measured_on = with_mean_weights(subject, text).spec, Path(text.name).name
    sections = spec.sections()
    caption = [*_notation(spec, sections, detail), *_about_weights(spec, sections, measured_on)]
    return Drawing(sections, " ".join(caption), tuple(x.title for x in spec.caches), detail)


def _panels(sections: list[Section]) -> list[Panel]:
    return [panel for section in sections for panel in section.panels]


def _notation(spec: ModelSpec, sections: list[Section], detail: bool) -> Iterator[str]:
    panels = _panels(sections)
    if any(len(section.panels) > 1 for section in sections):
        yield "A member with two parts predicts a class, and then the word within that class."
    parents = {parent for panel in panels for box in panel.boxes for parent in box.context}
    if parents:
        yield "Each box is a context, and a subscript says how many tokens back a factor lies."
        yield from wording.key(parent.factor for parent in parents)
    if graphs := [panel for panel in panels if panel.path]:
        yield "In a backoff graph, a context backs off to those below it, down to the empty one, ∅."
        if detail:
            yield f"Each box also gives its {spec.smoothing}."
    if any(panel.edge_weights for panel in graphs):
        yield "A thicker edge has more weight, and the shaded boxes form the heaviest path."
    if any(not panel.path and panel.boxes[0].context for panel in panels):
        yield "A product multiplies the evidence of its contexts, listed by falling power."


def _about_weights(spec: ModelSpec, sections: list[Section], measured_on: str) -> Iterator[str]:
    if not isinstance(spec, Mixture):
        return
    tuned = [part for part in spec.parts if not isinstance(part, ModelSpec)]
    edges = tuned and any(panel.edge_weights for panel in _panels(sections))
    if spec.mean_weights:
        if edges or not spec.has_fixed_weights:
            yield f"The weights vary with the context, and these are their means on {measured_on}."
        return
    if edges:
        yield "The edges' weights are those of a context seen 20 times with 10 different values."
    if not spec.has_fixed_weights:
        yield "The members' weights vary with the context, and no text was given to measure them."
