"""The decorator's cache, seen from new processes."""

import os
import subprocess
import sys

MODULE = """
import numpy as np
from metasight.compiled import kernel

@kernel
def doubled(values):
    found = np.zeros(len(values))
    for at in range(len(values)):
        found[at] = 2 * values[at]
    return found
"""


def test_a_cached_kernel_loads_without_the_compiler_which_still_works_after(tmp_path):
    (tmp_path / "sample.py").write_text(MODULE)
    script = """if True:
        import sys, numpy as np
        from sample import doubled
        print(doubled(np.ones(1)), "scipy.linalg" in sys.modules, doubled.stats.cache_hits.total())
        print(doubled(np.ones(1, sys.argv[1])), doubled.stats.cache_misses.total())
    """

    def run(dtype):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-c", script, dtype]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    assert run("f8") == ["[2.]", "True", "0", "[2.]", "1"]
    assert run("i4") == ["[2.]", "False", "1", "[2.]", "1"]


def test_a_cache_that_names_a_removed_class_is_replaced(tmp_path):
    module = """if True:
        from collections import namedtuple
        from metasight.compiled import kernel
        NAME = namedtuple("NAME", "low high")
        span = kernel(lambda ends: ends.high - ends.low)
        found = span(NAME(1, 4))
    """
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    for name in ("Ends", "Limits"):
        (tmp_path / "sample.py").write_text(module.replace("NAME", name))
        command = [sys.executable, "-B", "-c", "import sample; print(sample.found)"]
        assert subprocess.check_output(command, cwd=tmp_path, env=environment, text=True) == "3\n"
