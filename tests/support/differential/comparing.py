"""Runs generated kernels on each implementation, in a process of their own, since a wrong one may crash or hang."""

import contextlib
import functools
import io
import multiprocessing
import os
import platform
import re
import signal
import tempfile
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import numpy as np
import pytest

from clcbuild.errors import BuildError
from clcbuild_pytest.building import build_files, installed
from support import foreign
from support.differential import calls, dense, kernels, lanes, trees
from support.differential.expressions import FLOATS
from support.pocl import Pocl, pocl_queue

POCL = "pocl"

#: The seeds go round these. A structured kernel takes as long as ten dense ones.
_GENERATORS = (kernels, calls, *[dense] * 23)
FIRST_OF_LANES = 1_000_000
"""From this seed on, all kernels are of that kind."""
_LEVELS = {"cpu:x86-64-v3": {"avx2", "fma"}, "cpu:x86-64-v4": {"avx512vl", "avx512bw", "avx512dq"}}
_MOST_CPU_SECONDS = 30  # For one kernel's launches.
_HALF = "#ifdef cl_khr_fp16\n#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n#endif\n"


def cpu_specs():
    """Those that run here, the plainest first."""
    if platform.machine() != "x86_64":
        return ["cpu:aarch64"]
    flags = set(Path("/proc/cpuinfo").read_text().split())
    return ["cpu:x86-64", *(spec for spec, needed in _LEVELS.items() if needed <= flags)]


def pocl_is_installed():
    try:
        return bool(pocl_queue())
    except pytest.skip.Exception:
        return False


def source(forest):
    return _HALF + kernels.HEADER + dense.HEADER + trees.indented("".join(map(str, forest)))


def generator(seed):
    return lanes if seed >= FIRST_OF_LANES else _GENERATORS[seed % len(_GENERATORS)]


def floats_of(implementations):
    """The floating-point types that all of them have. Those without `half` here may also flush subnormal numbers."""
    if POCL in implementations:
        return ("float",)
    specs = installed().resolve(implementations, {})
    return FLOATS if all("cl_khr_fp16" in spec.compiled.arch.features for spec in specs) else ("float",)


def agree(first, second):
    """Whether both outcomes are results, and the same."""
    return not isinstance(first, str) and not isinstance(second, str) and all(map(np.array_equal, first, second))


def _start_worker(folder):
    for target in installed().targets.values():
        type(target).splits = False  # Pieces are for rebuilding, and would double the time.
    # PoCL then compiles a kernel once for all local sizes, with its most general method for barriers.
    os.environ.update(POCL_WORK_GROUP_SPECIALIZATION="0", POCL_WORK_GROUP_METHOD="cbs", POCL_CACHE_DIR=folder)


def _on_pocl(text, options):
    import pyopencl

    try:
        # Optimised by PoCL 3.1, the kernel of seed 50 hangs. LLVM would take `restrict` as leave to ignore barriers.
        return Pocl(text, [*options, "-cl-opt-disable", "-Drestrict="])
    except pyopencl.Error as error:
        raise BuildError(str(error)) from None  # PyOpenCL's errors cannot leave the process.


def _run(implementations, text, seeds, floats, table):
    """By implementation, each kernel's outcome. They share one build, so at most one may be a cpu arch."""
    with tempfile.TemporaryDirectory() as folder:
        if implementations == [POCL]:
            program, local = _on_pocl(text, table["options"]), lambda size: type("Local", (), {"size": size})()
        else:
            with contextlib.redirect_stderr(io.StringIO()):  # The build's progress.
                settings = {"targets": implementations, **table}
                package = build_files(Path(folder), {"main.cl": text}, installed(), settings)
            if implementations[0].startswith("cpu") and implementations[0] not in cpu_specs():
                foreign.emulated(package)
            program, local = package.main, package.Local

        def outcome(implementation, index, seed):
            function = getattr(program, f"random_{seed}_{index}")
            if implementation != POCL:
                device = "cpu" if implementation.startswith("cpu") else implementation
                function = functools.partial(function, device=device)
            signal.setitimer(signal.ITIMER_PROF, _MOST_CPU_SECONDS)
            try:
                if generator(seed) is kernels:
                    return [kernels.results(function, seed, local)]
                if generator(seed) is lanes:
                    return lanes.results(function, seed)
                if generator(seed) is calls:
                    return calls.results(function, seed, floats, misaligned=implementation.startswith("cpu"))
                return dense.results(function, seed, floats)
            except RuntimeError as error:
                return str(error)
            finally:
                signal.setitimer(signal.ITIMER_PROF, 0)

        return {each: [outcome(each, *kernel) for kernel in enumerate(seeds)] for each in implementations}


class Comparer:
    """An implementation is a cpu spec, an emulator's, or POCL. The first is trusted.

    An outcome is the arrays that a kernel wrote, or a string that says why there are none.
    """

    def __init__(self, implementations, options=(), settings=None):
        self.implementations, self._floats = implementations, floats_of(implementations)
        self._table = {"options": ["-w", *options], "target": {"cpu": {"gangs": "always"}, **(settings or {})}}
        self._folder, self._pool = tempfile.TemporaryDirectory(), None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self._pool:
            self._pool.shutdown()
        self._folder.cleanup()

    def kernel(self, seed):
        if generator(seed) in (kernels, lanes):
            return generator(seed).kernel(seed)
        return generator(seed).kernel(seed, self._floats)

    def outcomes(self, forest, implementations=None):
        """By implementation, the outcome of each pair of a seed and a tree."""
        first, *others = implementations or self.implementations
        emulated = [each for each in others if each.startswith("emulator") and first != POCL]
        builds = [[first, *emulated], *([each] for each in others if each not in emulated)]
        return {name: found for build in builds for name, found in self._outcomes(forest, build).items()}

    def _outcomes(self, forest, build):
        context = multiprocessing.get_context("spawn")
        self._pool = self._pool or ProcessPoolExecutor(1, context, _start_worker, (self._folder.name,))
        # Several forms of one kernel may be built together.
        texts = (re.sub(rf"\w+_{seed}\b", rf"\g<0>_{index}", str(tree)) for index, (seed, tree) in enumerate(forest))
        seeds = [seed for seed, _ in forest]
        try:
            return self._pool.submit(_run, build, source(texts), seeds, self._floats, self._table).result()
        except BrokenProcessPool:
            self._pool, failure = None, "it crashed or hung"
        except BuildError as error:
            failure = str(error)
        if len(build) > 1:
            return {name: self._outcomes(forest, [name])[name] for name in build}
        if len(forest) == 1:
            return {build[0]: [failure]}
        halves = forest[: len(forest) // 2], forest[len(forest) // 2 :]
        return {build[0]: [outcome for half in halves for outcome in self._outcomes(half, build)[build[0]]]}

    def mismatches(self, seeds):
        """For each seed that has any, the implementations that differ from the first, with their outcomes."""
        found = self.outcomes([(seed, self.kernel(seed)) for seed in seeds])
        expected = found[self.implementations[0]]
        wrong = (
            {name: column[index] for name, column in found.items() if not agree(expected[index], column[index])}
            for index in range(len(seeds))
        )
        return {seed: each for seed, each in zip(seeds, wrong, strict=True) if each}

    def reduced(self, seed, suspect, outcome):
        """The source of a smaller kernel on which `suspect` is wrong in the same way, and how it is wrong."""
        pair = list(dict.fromkeys([self.implementations[0], suspect]))

        def both(forest):
            found = self.outcomes([(seed, tree) for tree in forest], pair)
            return zip(found[pair[0]], found[suspect], strict=True)

        def fails(expected, found):
            if isinstance(outcome, str):
                return isinstance(found, str) and (len(pair) == 1 or not isinstance(expected, str))
            return not isinstance(expected, str) and not isinstance(found, str) and not agree(expected, found)

        tree = trees.reduced(self.kernel(seed), lambda forest: [fails(*each) for each in both(forest)])
        ((expected, found),) = both([tree])
        return trees.indented(str(tree)) + self._difference(seed, str(tree), expected, found)

    def _difference(self, seed, text, expected, found):
        if isinstance(found, str):
            return found
        for column, (right, wrong) in enumerate(zip(expected, found, strict=True)):
            if len(places := np.argwhere(right != wrong)):
                item = places[0][0]
                read = dense.inputs_of(text, seed, self._floats, item) if generator(seed) is dense else {}
                values = {**read, "expected": right[item], "found": wrong[item]}
                listed = (f"  {name}: {' '.join(map(hex, np.ravel(bits)))}" for name, bits in values.items())
                return "\n".join([f"{len(places)} values of result {column} differ, first at {item}:", *listed])
        return "it does not differ every time"
