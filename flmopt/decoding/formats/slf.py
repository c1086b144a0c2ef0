"""HTK's Standard Lattice Format, one utterance in each file."""

import math
import re
from collections.abc import Iterable, Sequence
from unicodedata import normalize

from flmopt.decoding.formats.lattice import Arc, Lattice
from flmopt.decoding.formats.rows import Row, finite
from flmopt.decoding.nbest import NbestError
from flmopt.files import PathLike

_FIELD = re.compile(r'(?<!\S)(\w+)=("(?:\\.|[^"\\\s]| (?!\w+=))*+"(?!\S)|\S*)')
_ESCAPE = re.compile(rb"\\([0-3][0-7]{2}|.)")
_FOLDER_OR_SUFFIX = re.compile(r"^.*[/\\]|\.(plp|mfcc?|fbk|fea|htk|wav|sph|lat|rec)$")
_SHORT = {
    "UTTERANCE": "U", "NODES": "N", "LINKS": "L", "WORD": "W", "START": "S", "END": "E",
    "acoustic": "a", "language": "l", "ngram": "n",
}  # fmt: skip

Fields = dict[str, str]


def recognises(head: Sequence[Row]) -> bool:
    first = next((fields[0] for _, fields in head if not fields[0].startswith("#")), "")
    return bool(re.match(r"(V|VERSION|U|UTTERANCE|N|NODES|base|lmscale|lmname|start)=", first))


def read(path: PathLike, rows: Iterable[Row]) -> tuple[str, Lattice]:
    """The name in its header, if there is one, and the lattice. Words are on links or nodes."""
    header, nodes, links = _lines(path, rows)

    def setting(name: str, default: float) -> float:
        return finite(header[name], f"{path}: {name}") if name in header else default

    base, scale = setting("base", math.e), setting("acscale", 1.0)
    if base <= 1:
        raise NbestError(f"{path}: its scores are not logarithms. Write it with a base above 1.")
    unit, arcs = math.log(base), []
    for where, link in links:
        source, target = (_node(link.get(end, ""), where) for end in "SE")
        own = nodes.get(target, {}) | link
        acoustic = finite(own.get("a", "0"), where) * scale
        language = finite(own.get("l", own.get("n", "0")), where)
        arcs.append(Arc(source, target, _word(own), unit * acoustic, unit * language))
    sources, targets = {arc.source for arc in arcs}, {arc.target for arc in arcs}
    starts = [_node(header["start"], f"{path}")] if "start" in header else sources - targets
    ends = {_node(header["end"], f"{path}")} if "end" in header else targets - sources
    entry = -1  # a node before the first, so that the first node's word has an arc too
    arcs += (Arc(entry, start, _word(nodes.get(start, {})), 0, 0) for start in sorted(starts))
    weights = setting("lmscale", 1.0), unit * setting("wdpenalty", 0.0)
    name = "_".join(_FOLDER_OR_SUFFIX.sub("", header.get("U", "").strip('"')).split())
    return name, Lattice(str(path), arcs, entry, ends if arcs else {entry}, *weights)


def _lines(
    path: PathLike, rows: Iterable[Row]
) -> tuple[Fields, dict[int, Fields], list[tuple[str, Fields]]]:
    """The header, each node, and each link with its place in the file."""
    header, nodes, links = Fields(), {}, []
    for number, parts in rows:
        if parts[0].startswith("#"):
            continue
        where = f"{path}:{number}"
        fields = {_SHORT.get(name, name): value for name, value in _FIELD.findall(" ".join(parts))}
        if "J" in fields:
            links.append((where, fields))
        elif "I" in fields:
            nodes[_node(fields["I"], where)] = fields
        elif links or nodes or "SUBLAT" in fields or not fields:
            raise NbestError(
                f"{where}: expected a node (I=) or a link (J=). Give one lattice in each file, "
                "with no sub-lattices."
            )
        else:
            header |= fields
    if header.get("L") != str(len(links)):
        raise NbestError(
            f"{path}: has {len(links)} links, and its header says L={header.get('L', '')}. "
            "The file is truncated or damaged; write it again."
        )
    return header, nodes, links


def _node(text: str, where: str) -> int:
    if not re.fullmatch(r"[0-9]{1,12}", text):
        raise NbestError(f"{where}: '{text}' is not the number of a node. Mend the line.")
    return int(text)


def _word(fields: Fields) -> str | None:
    """HTK may quote a word, and writes a byte outside ASCII as a backslash and octal digits."""
    word = fields.get("W", "")
    if len(word) > 2 and word[0] == word[-1] == '"':
        word = "_".join(word[1:-1].split())
    if "\\" in word:
        raw = _ESCAPE.sub(
            lambda m: bytes([int(m[1], 8)]) if len(m[1]) == 3 else m[1], word.encode()
        )
        word = normalize("NFC", raw.decode(errors="backslashreplace"))
    return word or None
