"""A tuned graph's steps, from the statistics of all its contexts."""

from typing import TYPE_CHECKING

import numpy as np

from flmopt.corpus.corpus import WORD
from flmopt.kernels import Floats, bind
from flmopt.lm.components.graph_kernels import GraphTables, add_counts, probe_graph, step_graph
from flmopt.lm.contexts import context_statistics
from flmopt.lm.events import Parent
from flmopt.lm.steps import FOUND, ZEROS, Lookups, Next, Stepper

if TYPE_CHECKING:
    from flmopt.lm.components.graph import Graph


def graph_stepper(graph: "Graph", lookups: Lookups, parameters: Floats) -> Stepper:
    counts, events = lookups.queries.counts, lookups.queries.events
    size = events.sizes[graph.child]
    classes = events.classes[graph.given] if graph.given else np.zeros(size, np.int32)
    stats = [context_statistics(counts, table).T for table in graph.tables]
    by_pair = [counts.counts(table) for table in graph.tables]
    stops = np.cumsum([len(own) for own in stats])
    nodes = [
        (*lookups.ids(table.pattern[:-1]), *lookups.ids(table.pattern)) for table in graph.tables
    ]
    origins = np.append(0, stops[:-1]), stops - 1, np.cumsum([0, *map(len, by_pair[:-1])])
    tables = GraphTables(
        np.column_stack([nodes, *origins]).astype(np.int32),
        np.concatenate(stats).copy(),
        np.concatenate(by_pair),
        1 / np.maximum(np.bincount(classes), 1),
        lookups.value(Parent(graph.given, 0)) if graph.given else ZEROS,
        *graph.edges,
    )
    step = bind(step_graph, (tables, parameters), (FOUND,))

    levels, classes = [counts.level(table.pattern) for table in graph.tables], classes.astype(int)
    by_word = slice(None) if graph.child == WORD else events.classes[graph.child].astype(int)

    def distribution(after: Next) -> Floats:
        probes = probe_graph(tables, parameters, after.found)
        p = probes[:, 0].take(classes)
        for node, (row, _) in enumerate(nodes):
            add_counts(*levels[node], by_pair[node], node, after.found[row], probes, p)
        return p[by_word]

    return Stepper(lambda steps: step(steps.found), distribution)
