"""Gives kernels the entry ABI that HIP loads, and generates their code."""

import functools
import math
import re
from collections.abc import Sequence

from clcbuild import entry, gpu, ir, toolchain
from clcbuild.errors import BuildError
from clcbuild.ir import Module
from clcbuild.llvm import Machine, NativeModule
from clcbuild.signatures import Kernel
from clcbuild.target import Arch
from clcbuild_amdgcn import events, long_blocks
from clcbuild_amdgcn.processors import local_memory, members

__all__ = ["lower"]

_HAS_ASSEMBLY = '"clc-inline-assembly"'
_FLAGS, _VERSION = "!llvm.module.flags", ir.metadata_string("amdhsa_code_object_version")
_KEEP_HIGHEST = ir.constant(ir.I32, 7)  # A rule by which linking merges two module flags.
_NEEDS_A_WAIT = """
define float @use_of_a_reciprocal(float %x) {
  %reciprocal = call float @llvm.amdgcn.rcp.f32(float %x)
  %sum = fadd float %reciprocal, %x
  ret float %sum
}"""


def lower(
    module: Module, kernels: Sequence[Kernel], machine: Machine, settings: gpu.GpuTarget, *, plain: bool = False
) -> Module:
    """`plain` is that of `entry.add_gpu_entry`."""
    gpu.check_kernels(module, kernels, machine, local_memory(machine.arch.cpu), "use smaller work-groups")
    events.adapt_calls(module)
    gpu.divide_by_element(module)
    _let_version_rise(module)
    shared = ['"uniform-work-group-size"="true"']
    if settings.max_registers:
        # Where accumulation registers share the file, LLVM doubles the request.
        shares = re.fullmatch("gfx90a|gfx9[45].|gfx9-4-generic", machine.arch.cpu)
        shared.append(f'"amdgpu-num-vgpr"="{settings.max_registers // (2 if shares else 1)}"')
    if module.assembly or any(each.asm and each.asm.template for each in module.find("call asm")):
        shared.append(_HAS_ASSEMBLY)
    for kernel in kernels:
        required = kernel.signature.required_local_size
        # Clang's default stops at 256, and HIP refuses a launch past what the metadata allows.
        least, most = (math.prod(required),) * 2 if required else (1, settings.max_work_group_size)
        attributes = [f'"amdgpu-flat-work-group-size"="{least},{most}"', *shared]
        entry.add_gpu_entry(module, kernel, "protected amdgpu_kernel", attributes, plain=plain)
    for function in list(module.functions.values()):
        if function.is_internal:  # These take the sizes of their callers.
            module.add(function.with_attributes(without=('"amdgpu-flat-work-group-size"',)))
    return module


def _let_version_rise(module: Module) -> None:
    """One optimised module serves generic processors and others, and only `generate` knows which it is for."""
    for reference in (module.node(_FLAGS) or ir.Node()).items:
        match module.node(reference.text):
            case ir.Node((_, name, version)) if name == _VERSION:
                module.set_node(reference.text, ir.Node((_KEEP_HIGHEST, name, version)))


@functools.cache
def _settle_wait_encoding() -> None:
    """LLVM keeps the idle value of `s_waitcnt_depctr` from the first processor that a process needs it for.

    gfx10.1's lacks a bit, so later processors' code would depend on the order of a worker's jobs.
    """
    machine = Machine(Arch("gfx1100", "amdgcn-amd-amdhsa", "gfx1100"), optimise=False)
    with machine.parse(_NEEDS_A_WAIT) as module:
        machine.adopt(module)
        machine.object(module)


def generate(module: NativeModule, machine: Machine, *, sdwa: bool, text: bool = False) -> bytes:
    """An object, or its assembly. Inline assembly goes through clang, since llvmlite has no parser for it."""
    if members(machine.arch.cpu):  # Generic processors need version 6 (ROCm 6.4).
        raised = Module()
        raised.set_node(_FLAGS, ir.Node((ir.metadata("!0"),)))
        raised.set_node("!0", ir.Node((_KEEP_HIGHEST, _VERSION, ir.constant(ir.I32, 600))))
        flag = machine.parse(raised)
        machine.adopt(flag)
        module.link_in(flag)
    if machine.arch.cpu.startswith(("gfx101", "gfx10-1")):
        _settle_wait_encoding()
    defined = (function for function in module.functions if not function.is_declaration)
    attributes = b" ".join(words for function in defined for words in function.attributes)
    is_long = long_blocks.MARK.encode() in attributes
    # LLVM has one switch for calls on r600 and here, which an earlier job for r600 has turned off.
    options = (f"-amdgpu-sdwa-peephole={int(sdwa)}", f"-disable-post-ra={int(is_long)}", "-amdgpu-function-calls=1")
    if _HAS_ASSEMBLY.encode() not in attributes:
        for option in options:
            machine.set_option(option)
        code = machine.assembly(module).encode() if text else machine.object(module)
        machine.set_option("-disable-post-ra=0")  # The worker's next job may be for another target.
        return code
    arch = machine.arch
    flags = ["-triple", arch.triple, "-target-cpu", arch.cpu, "-mrelocation-model", "pic", "-pic-level", "2"]
    flags += [word for feature in arch.llvm_features.split(",") if feature for word in ("-target-feature", feature)]
    flags += [f"-O{machine.level}", "-disable-llvm-passes", "-S" if text else "-emit-obj", "-o", "-"]
    flags += [word for option in options for word in ("-mllvm", option)]
    result = toolchain.run_clang([*flags, "-x", "ir", "-"], stdin=module.as_bitcode())
    if result.returncode:
        raise BuildError(result.stderr.decode(errors="replace").strip())
    return result.stdout
