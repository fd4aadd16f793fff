"""The stages that run in workers. Each is a pure function of its arguments."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from clcbuild.runtime.abi import Signature
from clcbuild.target import Arch, DerivedTarget, Origin, Target

if TYPE_CHECKING:
    from clcbuild.ir import Module
    from clcbuild.llvm import Machine
    from clcbuild.signatures import Kernel

# The machine names the processor instead, so that one module can serve several.
# `norecurse` is clang's assumption for all of OpenCL C; the optimiser infers it where it is true.
_DROPPED_ATTRIBUTES = ('"target-cpu"', '"target-features"', "norecurse")
#: The instructions of a block. The vectoriser of statements takes the square of their number.
_MOST_VECTORISED = 10_000

#: For each attempt at a piece, the vectorisers that it skips. They are where most of LLVM's assertions fail.
ATTEMPTS = ((), ("statements",), ("statements", "loops", "work-items"))


class Optimised(NamedTuple):
    bitcode: bytes
    signatures: tuple[Signature, ...]
    details: Mapping[str, Mapping[str, Any]]
    suits_relatives: bool = True


def optimise(
    target: Target,
    arch: Arch,
    enabled: bool,
    units: Sequence[str],
    runtime_defines: Mapping[str, str],
    skipped: tuple[str, ...] = (),
) -> Optimised:
    """Link a program, which is the first unit, with its built-ins; add the entry points; optimise."""
    from clcbuild import stretches
    from clcbuild.codegen import aliasing, context, grouping, subscripts, unset_values, writes
    from clcbuild.ir import Module
    from clcbuild.llvm import Machine

    machine = Machine(arch, enabled, skipped)
    module, kernels, printers = _read(machine, units, runtime_defines)
    signatures = writes.with_proofs(module, kernels)
    if target.runs_ragged_ranges:
        kernels = grouping.with_partial_axes(module, kernels, Module.parse(units[0]).functions, target.intrinsics)
    grouping.define_is_ragged(module, kernels)
    unset_values.allow_in_exchanges(module)
    kernels = context.prepare(module, aliasing.limit_restrict(module, kernels), arch.sub_group_size)
    lowered = target.lower(module, kernels, machine)
    details = dict(lowered.details)
    for name in (kernel.signature.name for kernel in kernels if kernel.signature.name in printers):
        details[name] = {**details.get(name, {}), "prints": True}
    for kernel in (each for each in kernels if each.partial_axes):
        details[kernel.signature.name] = {**details.get(kernel.signature.name, {}), "partial_axes": kernel.partial_axes}
    subscripts.freeze(lowered.module)
    if stretches.longest(lowered.module) > _MOST_VECTORISED:
        machine.skip("statements")
    with machine.parse(lowered.module) as native:
        native.verify()
        machine.optimise(native)
        bitcode = target.refine(native, machine).as_bitcode()
        return Optimised(bitcode, signatures, details, lowered.suits_relatives)


def describe(target: Target, arch: Arch, units: Sequence[str], runtime_defines: Mapping[str, str]) -> Optimised:
    """The signatures that `optimise` would give, and no code."""
    from clcbuild.codegen import writes
    from clcbuild.llvm import Machine

    module, kernels, _ = _read(Machine(arch, optimise=True), units, runtime_defines)
    return Optimised(b"", writes.with_proofs(module, kernels), {})


def _read(
    machine: Machine, units: Sequence[str], runtime_defines: Mapping[str, str]
) -> tuple[Module, list[Kernel], Collection[str]]:
    """The linked module, its kernels, and the functions that print."""
    from clcbuild.codegen import printf
    from clcbuild.ir import Module
    from clcbuild.signatures import read_kernels

    with machine.link(units) as linked:
        machine.run_passes(linked, ["sroa"])  # This halves the text that is printed, rewritten and read back.
        module = Module.parse(text := str(linked))
    if " bfloat" in text or "(bfloat" in text:  # Most programs have none, and need not have their instructions read.
        from clcbuild.codegen import bfloat

        module = bfloat.lower(module, machine.arch.bfloat_instructions)
    module.drop_attributes(*_DROPPED_ATTRIBUTES)
    printers = printf.lower_calls(module)
    kernels = read_kernels(module, lambda types: machine.sizes(module, types), runtime_defines)
    return module, kernels, printers


def emit(target: Target, arch: Arch, enabled: bool, bitcode: bytes, form: str) -> bytes:
    """The loadable image, or for the forms `llvm` and `asm` its code as text, or for `piece` what `join` takes."""
    from clcbuild.llvm import Machine

    machine = Machine(arch, enabled)
    with machine.parse(bitcode) as module:
        if form == "llvm":
            return str(module).encode()
        if form == "asm":
            return target.assembly(module, machine).encode()
        return target.emit_piece(module, machine) if form == "piece" else target.emit(module, machine)


def rehearse(target: Target, arch: Arch) -> None:
    """Optimise nothing, which loads the code for it."""
    optimise(target, arch, True, [f'target triple = "{arch.triple}"'], {})


def warm_up(target: Target, arch: Arch) -> None:
    target.warm_up(arch)


def join(target: Target, arch: Arch, pieces: Sequence[bytes]) -> bytes:
    return target.join(pieces, arch)


def derive(target: DerivedTarget, arch: Arch, binaries: Sequence[Origin]) -> bytes:
    return target.derive(binaries, arch)
