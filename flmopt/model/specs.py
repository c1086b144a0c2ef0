"""Spec files: SRILM's `.flm`, and flmopt's JSON, which can hold any model."""

import json
import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

from flmopt.arguments import checked
from flmopt.errors import SpecError
from flmopt.files import PathLike, parse_json, read_settings, write_text
from flmopt.lm.backoff.flm import parse_flm
from flmopt.lm.backoff.spec import Spec
from flmopt.lm.component import component_from_json
from flmopt.lm.components.cache import SentenceCache
from flmopt.lm.mixture import RULES, Mixture
from flmopt.lm.model_spec import ModelSpec

FORMAT, VERSION = "flmopt-spec", 2


@checked
def read_specs(path: PathLike) -> list[ModelSpec]:
    """All the models in a `.flm` file, or the one in a run's `best.json`."""
    text = read_settings(path, SpecError)
    if not text.lstrip().startswith("{"):
        return list(parse_flm(enumerate(text.split("\n"), 1), str(path), Spec))
    try:
        return [spec_from_json(parse_json(text))]
    except json.JSONDecodeError as cause:
        raise SpecError(f"{path}:{cause.lineno}: {cause.msg}. Mend the JSON.") from None
    except (SpecError, ValueError) as cause:
        raise SpecError(f"{path}: {cause}") from None


@checked
def read_spec(path: PathLike) -> ModelSpec:
    """The only model in a spec file."""
    first, *others = read_specs(path)
    if others:
        raise SpecError(
            f"{path}: holds {len(others) + 1} models. Choose one with --model, or use read_specs."
        )
    return first


@checked
def write_spec(spec: ModelSpec, path: PathLike) -> None:
    """Write JSON if the name ends in .json, and otherwise SRILM's format."""
    if Path(path).suffix.lower() == ".json":
        text = json.dumps(spec_to_json(spec), indent=1, ensure_ascii=False)
        compact = re.sub(r"\[[-+.,\de\s]+\]", lambda row: json.dumps(json.loads(row[0])), text)
        write_text(path, [compact, "\n"])
    elif flm := spec.flm:
        write_text(path, [flm])
    else:
        raise SpecError(f"{path}: a .flm file cannot hold this model. Use a name ending in .json.")


def spec_to_json(spec: ModelSpec) -> dict[str, Any]:
    return {"format": FORMAT, "version": VERSION, **spec.to_json()}


def spec_from_json(data: Any) -> ModelSpec:
    check_format(data, FORMAT, VERSION)
    try:
        spec, _ = component_from_json(_from_version_1(data) if data["version"] == 1 else data)
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as cause:
        raise SpecError(
            f"a field is missing or malformed ({cause}). Compare it with a run's best.json."
        ) from None
    if not isinstance(spec, ModelSpec):
        raise SpecError(f"a {spec.kind} is not a whole model. Make it a member of a mixture.")
    return spec


def check_format(data: Any, name: str, latest: int) -> None:
    if not isinstance(data, dict) or data.get("format") != name:
        raise SpecError(f"not a {name} file. A run's spec is best.json, and its model model.npz.")
    if data.get("version") not in range(1, latest + 1):
        raise SpecError(
            f"has format version {data.get('version')!r}, and this flmopt reads versions up to "
            f"{latest}. Upgrade flmopt."
        )


def identity_of(spec: ModelSpec) -> dict[str, Any]:
    """What a journal digests of a starting spec: the fields of version 1, in every release."""
    data: dict[str, Any] = spec_to_json(spec) | {"version": 1}
    if data["kind"] != Mixture.kind:
        return data
    data["cache"] = [x for cache in data["caches"] for x in cache.get("log_weights", ())]
    fields = "format", "version", "kind", "derived", "weights_from", "cache", "members"
    return {field: data[field] for field in fields}


def _from_version_1(data: dict[str, Any]) -> dict[str, Any]:
    """A mixture had fixed rules, and the weights of its one cache in `cache`."""
    if data["kind"] != Mixture.kind:
        return data
    caches = [{"kind": SentenceCache.kind, "log_weights": data["cache"]}] if data["cache"] else []
    return data | {"rules": asdict(RULES), "caches": caches}
