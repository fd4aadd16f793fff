"""Checks of overloads on one arch. Each yields a `Problem` for whatever fails it."""

import contextlib
import itertools
import re
import tempfile
import threading
from pathlib import Path
from typing import NamedTuple

from clcbuild.build import Resources
from clcbuild.builtins import library
from clcbuild.errors import BuildError
from clcbuild.execution.cache import Cache, digest
from clcbuild.execution.timings import Timings
from clcbuild.frontend.compiler import Compilation, FrontEnd
from clcbuild.ir import Module
from clcbuild.mangling import demangle, split_symbol
from clcbuild.project.plan import make_plan
from clcbuild.project.settings import Settings
from clcbuild.project.table_reader import read_table
from support.building import registry
from support.numbers import ENABLE_HALF
from support.overloads import sources

SPECS = ("nvptx:sm_80", "amdgcn:gfx1100", "cpu:x86-64-v3", "r600:cypress")

# Most of a small kernel's cost is fixed, and a program with more kernels would be split.
_CALLS_IN_A_KERNEL, _KERNELS_IN_A_PROGRAM = 6, 12


class Problem(NamedTuple):
    overload: object
    reason: str


class Checker:
    """Use it in a `with` block."""

    def __init__(self, spec_name):
        self.spec_name = spec_name
        (self.spec,) = registry().resolve([spec_name], {})

    def __enter__(self):
        self._stack = contextlib.ExitStack()
        self._folder = Path(self._stack.enter_context(tempfile.TemporaryDirectory()))
        self._pipeline = self._stack.enter_context(Resources(registry(), jobs=1).pipeline())
        self._layers = self._pipeline.units(self._variant("", "CL1.2")).layers(self.spec)
        return self

    def __exit__(self, *error):
        self._stack.close()

    def _variant(self, source, std):
        path = self._folder / f"{digest(source)[:16]}.cl"  # A pipeline reads each file once.
        path.write_text(ENABLE_HALF + source)
        table = {"sources": [path.name], "targets": [self.spec_name], "std": std}
        (variant,) = make_plan(read_table(Settings, table, "tool.clcbuild"), self._folder, registry())
        return variant

    def undefined(self, overloads):
        """Those that the library lacks, or that call something that it lacks."""
        names = {}
        for overload in overloads:
            if not overload.is_declared_otherwise:  # `uncallable` looks for what it is called as.
                names.setdefault(overload.name, []).append(overload)
        library.find((each.symbol for group in names.values() for each in group), self._layers)  # In few runs of clang.
        for group in names.values():
            yield from _failing(group, self._select)

    def _select(self, overloads):
        library.select([each.symbol for each in overloads], self._layers, self.spec)

    def uncallable(self, overloads, std):
        """Those that a program cannot call, or whose call has another symbol or other types than the definition."""
        if not overloads:
            return
        lines = [sources.forwarder(overload, f"call_{index}") for index, overload in enumerate(overloads)]
        if "++" in std:
            lines = [f'extern "C" {line}' for line in lines]
        refused = {}
        try:
            module = self._compile(lines, std)
        except BuildError as error:
            found = re.findall(r"^\w+\.cl:(\d+):\d+: error: (.*)", str(error), re.MULTILINE)
            refused = {int(number) - 1 - ENABLE_HALF.count("\n"): reason for number, reason in reversed(found)}
            module = self._compile([line for index, line in enumerate(lines) if index not in refused], std)
        for index, overload in enumerate(overloads):
            if reason := refused.get(index) or self._mismatch(overload, module.functions[f"call_{index}"]):
                yield Problem(overload, reason)

    def _compile(self, lines, std):
        paths = self._variant("".join(lines), std).sources
        job = Compilation(paths, (), (f"-cl-std={std}", "-ferror-limit", "0", "-w"), self.spec.arch, self._folder)
        return Module.parse(FrontEnd(Cache(), threading.Semaphore(), Timings()).compile(job, "main", "").ir)

    def _mismatch(self, overload, caller):
        calls = {call.callee: call for call in caller.find("call") if not call.callee.startswith("llvm.")}
        symbol = overload.symbol
        if overload.is_declared_otherwise:
            symbol = next((each for each in calls if split_symbol(each)[0] == overload.name), symbol)
        if symbol not in calls:
            return f"the call goes to {', '.join(map(demangle, calls)) or 'no function'}"
        try:
            found = library.find([symbol], self._layers).get(symbol)
        except BuildError:  # `undefined` reports a file that does not compile.
            return None
        if found is None:
            return f"{demangle(symbol)} is not defined" if overload.is_declared_otherwise else None
        function, call = found.module.functions[symbol], calls[symbol]
        defined = [function.result, *(each.type for each in function.parameters)]
        called = [call.type, *(each.type for each in call.operands)]
        if overload.result == "event_t":  # See clcbuild_amdgcn/events.py.
            defined, called = defined[1:-1], called[1:-1]
        return f"it is defined with the types {defined} and called with {called}" if defined != called else None

    def unbuildable(self, overloads, std):
        """Those that do not come through linking, optimisation and code generation."""

        def build(group):
            parts = _runs(group, _CALLS_IN_A_KERNEL if len(group) > _KERNELS_IN_A_PROGRAM else 1)
            source = "".join(sources.kernel(part, f"k{at}", self._has_no_result) for at, part in enumerate(parts))
            (built,) = self._pipeline.run([self._variant(source, std)], "binary")
            assert sum(len(binary.signatures) for binary in built.binaries) == len(parts)

        # Several private arrays would not fit in r600's registers, so there each has a kernel to itself.
        together, alone = [], []
        for each in itertools.filterfalse(self.is_refused, overloads):
            (alone if self.spec.target.name == "r600" and "__private" in str(each) else together).append(each)
        for group in _runs(together, _CALLS_IN_A_KERNEL * _KERNELS_IN_A_PROGRAM) + _runs(alone, _KERNELS_IN_A_PROGRAM):
            yield from _failing(group, build)

    def is_refused(self, overload):
        """Whether it links and can have no code: comparing and exchanging needs the result that r600 cannot have."""
        return self._has_no_result(overload) and overload.name.startswith("atomic_compare_exchange")

    def _has_no_result(self, overload):
        """r600 refuses to use the result of an atomic operation on global memory, as docs/reference/r600.md says."""
        return self.spec.target.name == "r600" and bool(re.search(r" atom\w*\([^,]*__global", str(overload)))


def _runs(items, size):
    return [items[start : start + size] for start in range(0, len(items), size)]


def _failing(overloads, attempt):
    """Halves a group that fails, until each failure has one overload."""
    try:
        attempt(overloads)
    except BuildError as error:
        if len(overloads) == 1:
            lines = [line for line in str(error).splitlines() if not line.startswith("cannot build")]
            yield Problem(overloads[0], " ".join(lines[:2])[:400])
        else:
            yield from _failing(overloads[: len(overloads) // 2], attempt)
            yield from _failing(overloads[len(overloads) // 2 :], attempt)


def describe(problems):
    return [f"{overload}: {reason}" for overload, reason in problems]
