"""The disk cache of compiled kernels."""

import sys
from types import ModuleType

from flmopt.kernels import kernel

SOURCE = """
from typing import NamedTuple
from flmopt.kernels import kernel

class {name}(NamedTuple):
    x: int

@kernel
def first(inputs):
    return inputs.x
"""


def test_a_cache_that_names_a_renamed_class_is_replaced(write, monkeypatch):
    """An upgrade leaves the earlier release's cache behind."""

    def imported(name):
        path, module = write(SOURCE.format(name=name), "release.py"), ModuleType("release")
        monkeypatch.setitem(sys.modules, "release", module)
        exec(compile(path.read_text(), path, "exec"), vars(module))
        return module

    old = imported("Old")
    assert old.first(old.Old(7)) == 7
    new = imported("Newer")
    assert new.first(new.Newer(8)) == 8
    again = kernel(new.first.py_func)
    assert again(new.Newer(9)) == 9
    assert sum(again.stats.cache_hits.values()) == 1
