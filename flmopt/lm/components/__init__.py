"""The kinds of component that flmopt brings. Importing a kind's module registers it."""

from flmopt.lm.components import cache, graph, product, recurrent

__all__ = ["cache", "graph", "product", "recurrent"]
