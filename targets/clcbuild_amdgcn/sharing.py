"""Finds the programs that the optimiser treats alike for every processor from gfx9 to gfx12.

It knows them apart by three things: the size of a wave, the registers that a private array may have, and packed floats.
"""

from collections.abc import Iterable

from clcbuild.ir import Module, Type
from clcbuild.sub_groups import sees_sub_groups

#: The intrinsics that mean the same in a wave of any size.
_FOR_ONE_LANE = tuple(
    f"llvm.amdgcn.{name}"
    for name in (
        *("workitem.id.", "workgroup.id.", "s.barrier", "is.shared", "is.private", "ubfe.", "sbfe."),
        *("rcp.", "rsq.", "sqrt.", "exp2.", "log.", "sin.", "cos.", "fmed3.", "trig.preop.", "cvt.pkrtz"),
    )
)
_PACKED = [f"{op} float" for op in ("fadd", "fsub", "fmul")] + ["@llvm.fma.*", "@llvm.fmuladd.*"]
#: LLVM infers this only for the processors that have such registers. It gives their whole file to ordinary values.
_NO_ACCUMULATORS = '"amdgpu-agpr-alloc"="0"'


def is_plain(units: Iterable[Module], *, packs_floats: bool) -> bool:
    return not any(_sees_waves(each) or _has_arrays(each) or (packs_floats and _computes(each)) for each in units)


def _sees_waves(unit: Module) -> bool:
    named = {name for function in unit.functions.values() for name in function.references}
    own = (name for name in named if name.startswith("llvm.amdgcn."))
    return any(map(sees_sub_groups, named)) or not all(name.startswith(_FOR_ONE_LANE) for name in own)


def _has_arrays(unit: Module) -> bool:
    def holds_array(kind: Type) -> bool:
        kind = unit.resolve(kind)
        return kind.kind == "array" or (kind.kind == "struct" and any(map(holds_array, kind.members)))

    return any(map(holds_array, {each.element for each in unit.find("alloca")}))


def _computes(unit: Module) -> bool:
    """With floats, in a way that could be done for two at once."""
    return any(each.type.scalar == "float" for each in unit.find(*_PACKED))


def leave_accumulators(module: Module) -> None:
    """For IR that was optimised for a processor without accumulation registers, and may serve one with them."""
    for function in list(module.functions.values()):
        module.add(function.with_attributes(_NO_ACCUMULATORS))
