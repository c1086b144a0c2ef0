"""A factor study's figures and intervals, as the content of `ablation.json`."""

import math
from collections.abc import Iterator
from typing import Any

from flmopt.evaluation.ablation import FACTORS, ORDER, ORDERS, OTHERS, SEARCH, Ablation, Row
from flmopt.evaluation.compare import Change, Pages, paired_change, resampled
from flmopt.lm.contexts import context_name
from flmopt.report.answers import leaks
from flmopt.report.dependence import dependence
from flmopt.report.render import verdict
from flmopt.version import __version__

FORMAT, VERSION = "flmopt-ablation", 1
_NOT_COMPARED = dict.fromkeys(["change", "seed_spread", "verdict"])


def findings(ablation: Ablation, pages: Pages = None) -> dict[str, Any]:
    """A row is compared with that of the words alone."""
    words = next(row for row in ablation.rows if row.group == FACTORS)

    def compared(base: Row, other: Row) -> dict[str, Any]:
        """A `change` is that of test perplexity, then its interval."""
        figures = paired_change(base.test, other.test, pages)
        if leaks(ablation.summary):  # then no interval holds
            figures = figures[0], math.nan, math.nan
        spread = seed_spread(base, other)
        return {
            "change": [figure if math.isfinite(figure) else None for figure in figures],
            "seed_spread": spread,
            "verdict": verdict_among_seeds(figures, spread),
        }

    return {
        "format": FORMAT,
        "format_version": VERSION,
        "version": __version__,
        "rows": [
            _figures(row) | (_NOT_COMPARED if row is words else compared(words, row))
            for row in ablation.rows
        ],
        "comparisons": [
            {"model": other.name, "against": base.name, **compared(base, other)}
            for base, other in _pairs(ablation.rows)
        ],
        "dependence": dependence(ablation.train, ablation.dev, ablation.summary["factors"]),
        "resampled": resampled(words.test.corpus, pages),
        "oovs": {"dev": words.dev.oovs, "test": words.test.oovs},
        "oov_percent": {"dev": words.dev.oov_percent, "test": words.test.oov_percent},
        "signature": words.test.signature,
        **ablation.summary,
    }


def seed_spread(base: Row, other: Row) -> float | None:
    """The sum of the rows' ranges of test perplexity among seeds, as a share of the base's.

    A row that was not searched has no range. That of a search with one seed is not known.
    """
    seeds = [row.by_seed for row in (base, other) if row.by_seed]
    if any(len(own) == 1 for own in seeds):
        return None
    spread = sum(max(own) - min(own) for own in seeds) / base.test.ppl
    return spread if math.isfinite(spread) else None


def verdict_among_seeds(change: Change, spread: float | None) -> str:
    """A difference is real only if its interval excludes zero and it exceeds the seeds' spread."""
    by_interval = verdict(change)
    if spread is None or by_interval == "cannot tell":
        return "cannot tell"
    return by_interval if abs(change[0]) > spread else "within noise"


def _figures(row: Row) -> dict[str, Any]:
    contexts = row.spec.components[-1].contexts if row.spec else ()
    return {
        "group": row.group,
        "name": row.name,
        "factors": list(row.factors),
        "order": row.order,
        "dev_ppl": row.dev.summary()["ppl"],
        "test_ppl": row.test.summary()["ppl"],
        "test_ppl_by_seed": list(row.by_seed),
        "evaluations": row.evaluations,
        "graph": list(map(context_name, reversed(contexts))),
    }


def _pairs(rows: list[Row]) -> Iterator[tuple[Row, Row]]:
    """CSL against LID, what each factor adds last, each order against 5, and the extra models."""
    sets = {frozenset(row.factors): row for row in rows if row.group == FACTORS}
    if (lid := sets.get(frozenset("L"))) and (csl := sets.get(frozenset("C"))):
        yield lid, csl
    whole = frozenset().union(*sets)
    if whole in sets and len(whole) > 1:
        yield from ((row, sets[whole]) for own, row in sets.items() if len(own) == len(whole) - 1)
    orders = {row.order: row for row in rows if row.group == ORDERS}
    if ORDER in orders:
        yield from ((orders[ORDER], row) for order, row in orders.items() if order != ORDER)
    for found in (row for row in rows if row.group == SEARCH):
        yield from ((found, row) for row in rows if row.group == OTHERS)
