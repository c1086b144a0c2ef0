"""A drawing's SVG as vector PDF, by Typst, which shapes any script and embeds the fonts."""

import typst

from flmopt.errors import ModelError

# The date is fixed, so that the same drawing gives the same bytes.
_PAGE = b"""
#set document(date: datetime(year: 1970, month: 1, day: 1))
#set page(width: auto, height: auto, margin: 0pt)
#image(bytes(sys.inputs.svg), format: "svg")
"""
_NO_GLYPH = "could not be displayed"


def pdf_of(svg: str) -> bytes:
    """Typst brings a font for Latin, Greek and Cyrillic. The system's fonts give other scripts.

    PDF 1.4 is old enough for every LaTeX. Only PDF/A refuses a letter that no font has, where other
    formats draw an empty box, so that is tried first.
    """
    try:
        typst.compile(_PAGE, sys_inputs={"svg": svg}, pdf_standards=["a-2b"])
        return typst.compile(_PAGE, sys_inputs={"svg": svg}, pdf_standards=["1.4"])
    except typst.TypstError as cause:
        if _NO_GLYPH not in str(cause):
            raise ModelError(f"The PDF cannot be made ({cause}). Draw it as SVG.") from None
        raise ModelError(
            f"No font on this computer has all the letters of the drawing ({cause}). Install a "
            "font for that script, such as Noto Sans, or draw it as SVG."
        ) from None
