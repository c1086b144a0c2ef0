"""Spec files: SRILM's `.flm`, and flmopt's JSON, which can also hold a mixture."""

import json
import re
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from flmopt.errors import SpecError
from flmopt.files import PathLike, parse_json, read_settings, write_text
from flmopt.lm.backoff.flm import format_flm, parse_flm
from flmopt.lm.backoff.spec import Spec
from flmopt.lm.events import Rules
from flmopt.lm.mixture import Mixture
from flmopt.model.mixture_json import mixture_from_json, mixture_to_json

AnySpec = Spec | Mixture

FORMAT, VERSION = "flmopt-spec", 1


def read_specs(path: PathLike) -> list[AnySpec]:
    """All the models in a `.flm` file, or the one in a run's `best.json`."""
    text = read_settings(path, SpecError)
    if not text.lstrip().startswith("{"):
        return list(parse_flm(enumerate(text.split("\n"), 1), str(path)))
    try:
        return [spec_from_json(parse_json(text))]
    except json.JSONDecodeError as cause:
        raise SpecError(f"{path}:{cause.lineno}: {cause.msg}. Mend the JSON.") from None
    except (SpecError, ValueError) as cause:
        raise SpecError(f"{path}: {cause}") from None


def read_spec(path: PathLike) -> AnySpec:
    """The only model in a spec file."""
    first, *others = read_specs(path)
    if others:
        raise SpecError(
            f"{path}: holds {len(others) + 1} models. Choose one with --model, or use read_specs."
        )
    return first


def write_spec(spec: AnySpec, path: PathLike) -> None:
    """Write JSON if the name ends in .json, and otherwise SRILM's format."""
    if Path(path).suffix.lower() == ".json":
        text = json.dumps(spec_to_json(spec), indent=1, ensure_ascii=False)
        compact = re.sub(r"\[[-+.,\de\s]+\]", lambda row: json.dumps(json.loads(row[0])), text)
        write_text(path, [compact, "\n"])
    elif isinstance(spec, Spec) and spec.begin_quirk:
        write_text(path, [format_flm(spec)])
    else:
        raise SpecError(f"{path}: a .flm file cannot hold this model. Use a name ending in .json.")


def spec_to_json(spec: AnySpec) -> dict[str, Any]:
    head = {"format": FORMAT, "version": VERSION}
    if isinstance(spec, Mixture):
        return {**head, "kind": "mixture", **mixture_to_json(spec)}
    rules = {"rules": asdict(spec.rules), "begin_quirk": spec.begin_quirk}
    return {**head, "kind": "backoff", **rules, "flm": format_flm(spec).splitlines()}


def spec_from_json(data: Any) -> AnySpec:
    check_format(data, FORMAT, VERSION)
    try:
        if data["kind"] == "mixture":
            return mixture_from_json(data)
        (spec,) = parse_flm(enumerate(data["flm"], 1), "flm")
        rules = Rules(**{name: bool(value) for name, value in data["rules"].items()})
        return replace(spec, rules=rules, begin_quirk=bool(data["begin_quirk"]))
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as cause:
        raise SpecError(
            f"a field is missing or malformed ({cause}). Compare it with a run's best.json."
        ) from None


def check_format(data: Any, name: str, version: int) -> None:
    if not isinstance(data, dict) or data.get("format") != name:
        raise SpecError(f"not a {name} file. A run's spec is best.json, and its model model.npz.")
    if data.get("version") != version:
        raise SpecError(
            f"has format version {data.get('version')!r}, and this flmopt reads version {version}. "
            "Upgrade flmopt."
        )
