"""Proves that a kernel never writes through a pointer that lacks `const`, or finds that it casts `const` away to write.

The address is followed through everything that is computed from it, integers too, and into the functions that get it.
It may only be loaded from and compared. Once it is stored, or reaches assembly or anything unknown, there is no proof.
A `const` pointer with neither a proof nor a write that is seen `escapes`.
The module has its built-ins linked, so the proof covers the target's own versions of them and the project's overrides.
"""

from __future__ import annotations

import contextlib
import enum
import functools
import re

from clcbuild.ir import BINARY, CASTS, COMPARISONS, Function, Instruction, Module, attribute
from clcbuild.runtime import abi
from clcbuild.signatures import Kernel

_ENDS = COMPARISONS | {"load", "br", "switch"}
_PASSES_ON = BINARY | CASTS | {"getelementptr", "phi", "select", "freeze", "shufflevector"}
_PASSES_ON |= {"extractelement", "insertelement", "extractvalue", "insertvalue"}

#: Where the device brings its own built-ins: those that only read an argument, and its place.
_READING_BUILT_INS = {
    re.compile(r"_Z\d+(vloada?(_half)?\d*|async_work_group_(strided_)?copy)[A-Za-z]"): 1,
    re.compile(r"_Z\d+(prefetch|atomic_load(_explicit)?)P"): 0,
}
#: And those that write through their pointers.
_WRITING_BUILT_INS = re.compile(r"_Z\d+(vstore|atom(ic)?_(?!load))")
#: The instructions that write, each with the place of its address.
_WRITES = {"store": 1, "atomicrmw": 0, "cmpxchg": 0}
_KEEPS_A_POINTER = {"getelementptr", "addrspacecast", "phi", "select", "freeze", "ret"}


class _Fate(enum.IntEnum):
    """What a function does with an address, from the best to the worst."""

    READ = 0
    RETURNED = 1
    WRITTEN = 2


def with_proofs(module: Module, kernels: list[Kernel]) -> tuple[abi.Signature, ...]:
    """The kernels' signatures, in which a pointer is `writable` by what the code does, wherever that can be told."""
    follower, finder = _Follower(module), _WriteFinder(module)

    def proved(kernel: Kernel, place: int, parameter: abi.Parameter) -> abi.Parameter:
        if parameter.kind != abi.BUFFER:
            return parameter
        with contextlib.suppress(RecursionError):  # Calls that nest hundreds deep go without a proof.
            if follower.fate(kernel.function, place) == _Fate.READ:
                return parameter._replace(writable=False, proved=parameter.writable)
            if not parameter.writable and finder.fate(kernel.function, place) == _Fate.WRITTEN:
                return parameter._replace(writable=True)
        return parameter.unseen()

    return tuple(
        kernel.signature._replace(
            parameters=tuple(proved(kernel, *each) for each in enumerate(kernel.signature.parameters))
        )
        for kernel in kernels
    )


class _Follower:
    _UNKNOWN = _Fate.WRITTEN

    def __init__(self, module: Module) -> None:
        self._module = module
        self._fates: dict[tuple[str, int], _Fate] = {}

    def fate(self, name: str, place: int) -> _Fate:
        """That of an argument of the function of this name."""
        if (name, place) not in self._fates:
            self._fates[name, place] = self._UNKNOWN  # What a recursive call finds.
            if name in self._module.functions:
                self._fates[name, place] = self._follow(self._module.functions[name], place)
            elif name in self._declarations:
                self._fates[name, place] = self._declared_fate(self._declarations[name], place)
        return self._fates[name, place]

    @functools.cached_property
    def _declarations(self) -> dict[str, Function]:
        return self._module.declarations

    def _follow(self, function: Function, place: int) -> _Fate:
        if function.is_variadic or place >= len(function.parameters):
            return self._UNKNOWN
        worst, pending = _Fate.READ, [function.parameters[place].name]
        seen = set(pending)
        while pending:
            name = pending.pop()
            for user in function.mentions(name):
                fate = self._fate_in(user, name)
                if fate == _Fate.WRITTEN:
                    return fate
                if user.op == "ret":
                    worst = fate
                elif fate == _Fate.RETURNED and user.name and user.name not in seen:
                    seen.add(user.name)
                    pending.append(user.name)
        return worst

    def _fate_in(self, user: Instruction, name: str) -> _Fate:
        """For one instruction, `RETURNED` means that its result may hold the address."""
        if user.op in _ENDS or user.op.startswith("#dbg"):
            return _Fate.READ
        if user.op in _PASSES_ON or user.op == "ret":
            return _Fate.RETURNED
        return self._fate_in_call(user, name)

    def _fate_in_call(self, user: Instruction, name: str) -> _Fate:
        places = (place for place, operand in enumerate(user.operands) if operand.text == name)
        return max((self.fate(user.callee, place) for place in places if user.callee), default=self._UNKNOWN)

    def _declared_fate(self, declaration: Function, place: int) -> _Fate:
        return _promised(declaration, place)


class _WriteFinder(_Follower):
    """Errs the other way: `const` is believed until a write is seen, so the address is followed only as a pointer."""

    _UNKNOWN = _Fate.READ

    def _fate_in(self, user: Instruction, name: str) -> _Fate:
        if user.op in _WRITES:
            return _Fate.WRITTEN if user.operands[_WRITES[user.op]].text == name else _Fate.READ
        return _Fate.RETURNED if user.op in _KEEPS_A_POINTER else self._fate_in_call(user, name)

    def _declared_fate(self, declaration: Function, place: int) -> _Fate:
        is_destination = declaration.name.startswith("llvm.mem") and not place
        return _Fate.WRITTEN if is_destination or _WRITING_BUILT_INS.match(declaration.name) else _Fate.READ


def _promised(declaration: Function, place: int) -> _Fate:
    """By the attributes of an intrinsic, or by the specification of a built-in."""
    if any(place == read and name.match(declaration.name) for name, read in _READING_BUILT_INS.items()):
        return _Fate.READ
    if declaration.is_variadic or not declaration.name.startswith("llvm."):
        return _Fate.WRITTEN
    promises = set(declaration.parameters[place].attributes)
    if "captures(none)" in promises and promises & {"readonly", "readnone"}:
        return _Fate.RETURNED if declaration.result.scalar.kind == "pointer" else _Fate.READ
    effects = attribute(declaration.attributes, "memory")
    return _Fate.RETURNED if effects and "write" not in effects else _Fate.WRITTEN
