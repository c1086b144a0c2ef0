"""A tuned graph's steps, from the statistics of all its contexts."""

from typing import TYPE_CHECKING

import numpy as np

from flmopt.corpus.corpus import WORD
from flmopt.kernels import Floats
from flmopt.lm.components.graph_kernels import GraphTables, add_counts, probe_graph, step_graph
from flmopt.lm.contexts import context_statistics
from flmopt.lm.events import Parent
from flmopt.lm.lookups import Lookups, joined
from flmopt.lm.stages import ZEROS, Stage
from flmopt.lm.steps import Next, Program, Stepper

if TYPE_CHECKING:
    from flmopt.lm.components.graph import Graph


def graph_stepper(graph: "Graph", lookups: Lookups, parameters: Floats) -> Stepper:
    counts, events = lookups.queries.counts, lookups.queries.events
    size = events.sizes[graph.child]
    classes = events.classes[graph.given] if graph.given else np.zeros(size, np.int32)
    stats = [context_statistics(counts, table).T for table in graph.tables]
    by_pair = [counts.counts(table) for table in graph.tables]
    contexts = [row for table in graph.tables for row in lookups.ids(table.pattern[:-1])]
    pairs = [row for table in graph.tables for row in lookups.ids(table.pattern)]
    tables = GraphTables(
        *joined(contexts, stats),
        *joined(pairs, by_pair),
        1 / np.maximum(np.bincount(classes), 1),
        lookups.value(Parent(graph.given, 0)) if graph.given else ZEROS,
        *graph.edges,
        parameters,
    )
    levels, classes = [counts.level(table.pattern) for table in graph.tables], classes.astype(int)
    by_word = slice(None) if graph.child == WORD else events.classes[graph.child].astype(int)

    def distribution(after: Next) -> Floats:
        probes = probe_graph(tables, found := after.batch.found)
        p = probes[:, 0].take(classes)
        for node, row in enumerate(contexts):
            add_counts(*levels[node], by_pair[node], node, found[row], probes, p)
        return p[by_word]

    return Stepper(Program.of(lookups, Stage(step_graph, tables)), distribution)
