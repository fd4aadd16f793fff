"""Gives kernels the entry ABI that the CUDA driver loads."""

import re
from collections.abc import Sequence
from dataclasses import replace

from clcbuild import entry, gpu, ir
from clcbuild.errors import BuildError
from clcbuild.ir import Instruction, Module, Parameter
from clcbuild.llvm import Machine
from clcbuild.runtime.abi import MAX_LOCAL_SIZE
from clcbuild.signatures import Kernel
from clcbuild_nvptx import indexing, inline_assembly, limits

__all__ = ["adapt", "launch_bounds"]

_CONSTANT, _GLOBAL = ir.pointer(4), ir.pointer(1)

_RESERVED = "_|A7|WARP_SZ|function_name|inlined_at"
#: Those that ptxas refuses, and those that LLVM gives to parameters and frames, which would hide the program's own.
_TAKEN = re.compile(rf"{_RESERVED}|(?:.*_param_|param|(?:func_)?retval|__local_depot)\d+")
_PLAIN = re.compile(r"[a-z_.][\w.]*|\d+", re.ASCII | re.IGNORECASE)


def lower(module: Module, kernels: Sequence[Kernel], machine: Machine, settings: gpu.GpuTarget) -> Module:
    if any(map(_takes_constant, kernels)):
        # The driver passes only global memory. One function may be given both an argument and a
        # program-scope table, so every `__constant` pointer of the program has to follow.
        module = _without_constant_bank(module)
        kernels = [replace(kernel, parameters=tuple(map(_as_global, kernel.parameters))) for kernel in kernels]
    module = adapt(module, kernels, machine)
    for kernel in kernels:
        entry.add_gpu_entry(module, kernel, "ptx_kernel", launch_bounds(kernel, settings))
    return module


def adapt(module: Module, kernels: Sequence[Kernel], machine: Machine) -> Module:
    """What any PTX needs, whatever its entry ABI."""
    gpu.check_kernels(module, kernels, machine, limits.STATIC_LOCAL_BYTES, "a `__local` argument can be larger")
    for name in (kernel.signature.name for kernel in kernels):
        if re.fullmatch(_RESERVED, name) or not name.isidentifier():
            raise BuildError(f"error: PTX reserves the name '{name}'; rename that kernel")
    if _constant_bytes(module, machine) > limits.CONSTANT_BYTES and not any(map(_takes_constant, kernels)):
        module = _without_constant_bank(module)
    module = rename(module)
    inline_assembly.mark(module)
    for kernel in kernels:
        assume_required_size(module, kernel)
    scope_atomics(module)
    gpu.divide_by_element(module)
    indexing.prepare(module)
    return module


def _constant_bytes(module: Module, machine: Machine) -> int:
    """The most that they may take, in any order. The optimiser may raise an alignment to 16."""
    variables, sizes = module.variables, gpu.variable_sizes(module, 4, machine)
    return sum(size + -size % 16 + max(variables[name].align - 16, 0) for name, size in sizes.items())


def _without_constant_bank(module: Module) -> Module:
    return module.substituted({"addrspace(4)": "addrspace(1)"})


def rename(module: Module) -> Module:
    """LLVM drops what PTX does not allow in a name, and does not look at what is left."""
    unfit = (name for name in module.symbols() if _TAKEN.fullmatch(name) or not _PLAIN.fullmatch(name))
    return module.substituted({f"@{name}": f"@{ir.affixed(name, 'own.', '.x')}" for name in unfit})


def scope_atomics(module: Module) -> None:
    """Clang drops scopes for this target, so overrides/atomic/target.h marks the device's atomics as volatile."""

    def narrow(atomic: Instruction, _: ir.Builder) -> Instruction | None:
        if "volatile" not in atomic.flags or atomic.orderings[0] != "monotonic":
            return None
        return replace(atomic, flags=tuple(flag for flag in atomic.flags if flag != "volatile"), scope="device")

    module.rewrite(narrow, "cmpxchg", "atomicrmw", "load atomic", "store atomic")


def assume_required_size(module: Module, kernel: Kernel) -> None:
    """LLVM learns nothing of the registers' values from `reqntid`."""
    if not (required := kernel.signature.required_local_size):
        return
    function = module.functions[kernel.function]
    start, blocks = ir.Builder(function), function.blocks
    for axis, extent in zip("xyz", required, strict=True):
        size, place = (start.call(f"llvm.nvvm.read.ptx.sreg.{name}.{axis}", ir.I32) for name in ("ntid", "tid"))
        start.call("llvm.assume", ir.VOID, start.op("icmp eq", size, extent))
        start.call("llvm.assume", ir.VOID, start.op("icmp ult", place, extent))
    next(iter(blocks.values()))[:0] = start.instructions
    module.add(function.with_blocks(blocks))


def launch_bounds(kernel: Kernel, settings: gpu.GpuTarget) -> list[str]:
    """The attributes that tell ptxas how many registers it may use."""
    attributes = [f'"nvvm.maxnreg"="{settings.max_registers}"'] if settings.max_registers else []
    if required := kernel.signature.required_local_size:
        attributes.append(f'"nvvm.reqntid"="{",".join(map(str, required))}"')
    elif settings.max_work_group_size < MAX_LOCAL_SIZE:
        attributes.append(f'"nvvm.maxntid"="{settings.max_work_group_size}"')
    return attributes


def _takes_constant(kernel: Kernel) -> bool:
    return any(parameter.declaration.startswith("__constant") for parameter in kernel.signature.parameters)


def _as_global(parameter: Parameter) -> Parameter:
    """With these attributes, loads go through the read-only cache."""
    if parameter.type != _CONSTANT:
        return parameter
    return Parameter(_GLOBAL, parameter.name, parameter.attributes).with_attributes("noalias", "readonly")
