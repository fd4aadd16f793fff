"""Gangs of each processor give NumPy's results for the benchmark's kernels, and single work-items' for generated ones.

tests/check_foreign_kernels.py and tests/check_differential.py run many more.
"""

import pytest

from support import foreign, sampling
from support.differential import comparing
from workloads.assorted import CASES, built, launcher

ALWAYS_RUN = ["bitonic_sort", "blocked_product"]
NATIVE = comparing.cpu_specs()


def with_gangs(spec):
    """Skips unless this machine can run or emulate that arch."""
    if spec == "cpu:aarch64" and spec not in NATIVE:
        foreign.program("qemu-aarch64"), foreign.llvm("nm", "--version")
    elif spec == "cpu:x86-64-v4" and spec not in NATIVE:
        pytest.importorskip("bochscpu")
    elif spec not in NATIVE:
        pytest.skip(f"this processor is not {spec}")
    return spec


@pytest.fixture(params=["cpu:x86-64-v3", "cpu:x86-64-v4", "cpu:aarch64"])
def spec(request):
    return with_gangs(request.param)


def test_the_benchmarks_kernels_are_right(spec, tmp_path):
    names = [*ALWAYS_RUN[: 2 if spec in NATIVE else 1], *sampling.sample(sorted(CASES), 1, "kernels")]
    package, kernels = built([CASES[name] for name in names], tmp_path, targets=[spec])
    if spec not in NATIVE:
        foreign.emulated(package)
    for name, kernel in kernels.items():
        arguments = launcher(package, kernel, problem := CASES[name].problem())()
        assert problem.is_solved_by([arguments[place] for place in CASES[name].outputs]), name


def test_indices_that_step_give_what_single_work_items_give(spec):
    if spec == NATIVE[0]:
        pytest.skip("needs an arch without gangs to compare with")
    seeds = sampling.sample(range(comparing.FIRST_OF_LANES, comparing.FIRST_OF_LANES + 100), 2, "seeds")
    with comparing.Comparer([NATIVE[0], spec]) as comparer:
        assert comparer.mismatches(seeds) == {}
