"""GA-FLM's parameter files, as options of `search`."""

import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from flmopt.arguments import checked
from flmopt.errors import SearchError
from flmopt.files import PathLike, path_in_text, read_lines
from flmopt.files.reading import MAX_SETTINGS

log = logging.getLogger("flmopt")


def _items(value: str) -> tuple[str, ...]:
    return tuple(" ".join(item.split()) for item in value.split(",") if item.strip())


def _one_of(*choices: str) -> Callable[[str], str]:
    return lambda value: choices[choices.index(value.lower())]


# Each of GA-FLM's names, with our name for it and how its value is read.
_SETTINGS: dict[str, tuple[str, Callable[[str], Any]]] = {
    "Population Size": ("population", int),
    "Maximum no of generations": ("generations", int),
    "P(Crossover)": ("crossover_rate", float),
    "P(Mutation)": ("mutation_rate", float),
    "Crossover type": ("crossover", _one_of("1-point", "2-point", "uniform", "hybrid")),
    "Selection type": ("selection", _one_of("sus", "roulette", "tournament")),
    "(tournament_selection) n": ("tournament", int),
    "Fitness function": ("fitness", _one_of("inverseppl", "bic")),
    "BIC_constant_k": ("size_penalty", float),
    "Data Path": ("folder", path_in_text),
    "TrainSet": ("train", path_in_text),
    "DevSet": ("dev", path_in_text),
    "Factor to Predict": ("child", str),
    "Total Available Factors": ("factors", _items),
    "Context of Factors": ("lags", lambda value: [int(item) for item in _items(value)]),
    "Discount Options": ("discounts", _items),
    "Default Discount": ("default_discount", lambda value: " ".join(value.split())),
    "Max cutoff (max gtmin)": ("max_cutoff", int),
}
_WITHOUT_MEANING = (
    *("Fitness scaling constant", "PATH_for_GA_FLM_files", "ID", "Smoothing Options Length"),
    *("fngram-count Path", "fngram Path", "fngram-count Options", "fngram Options"),
)


@checked
def read_gaflm(*paths: PathLike) -> dict[str, Any]:
    """The options that `GA-PARAMS` and `FLM-PARAMS` set. `train` and `dev` are paths."""
    options: dict[str, Any] = {"space": "srilm"}
    unused = [name for path in paths for name in _read(path, options)]
    if unused:
        log.info("These settings have no meaning here: %s.", ", ".join(dict.fromkeys(unused)))
    if options.pop("fitness", None) == "bic":
        options.setdefault("size_penalty", 1.0)
    else:
        options.pop("size_penalty", None)
    folder = options.pop("folder", Path())
    options |= {name: folder / options[name] for name in ("train", "dev") if name in options}
    lags = [lag for lag in options.pop("lags", []) if lag]
    if lags or any(name[-1].isdigit() for name in options.get("factors", ())):
        names = options.pop("factors", ("W",))
        options["parents"] = tuple(f"{n}{lag}" for lag in lags for n in names) or names
    return options


def _read(path: PathLike, options: dict[str, Any]) -> list[str]:
    """Add a file's settings, which end at the first line that is none. Returns those not used."""
    known = {_key(name): name for name in (*_SETTINGS, *_WITHOUT_MEANING)}
    unused, before = [], len(options)
    for number, line in read_lines(path, SearchError, limit=MAX_SETTINGS):
        written, sign, value = (part.strip() for part in line.partition("="))
        if not line.strip():
            continue
        if not sign or not re.match(r"[\w(]", written) or len(written.split()) > 5:
            break
        name = known.get(_key(written), written)
        if name not in _SETTINGS:
            if value.strip('"'):
                unused.append(name)
        elif value:
            try:
                options[_SETTINGS[name][0]] = _SETTINGS[name][1](value)
            except ValueError:
                raise SearchError(
                    f"{path}:{number}: '{value}' is not a value of {name}. See docs/srilm.md."
                ) from None
    if len(options) == before:
        raise SearchError(f"{path}: has no GA-FLM setting. Start it with lines of 'Name = value'.")
    return unused


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
