"""One processor of a target, as clang and LLVM are told of it."""

from collections.abc import Iterator
from dataclasses import dataclass

__all__ = ["ALL_FEATURES", "CORE_FEATURES", "Arch", "arch_flags", "arch_macro"]

#: The extensions and OpenCL C 3.0 features that the generic library provides on any arch.
CORE_FEATURES = (
    "cl_khr_byte_addressable_store",
    "cl_khr_global_int32_base_atomics",
    "cl_khr_global_int32_extended_atomics",
    "cl_khr_local_int32_base_atomics",
    "cl_khr_local_int32_extended_atomics",
    "cl_khr_3d_image_writes",
    "cl_khr_depth_images",
    "cl_khr_srgb_image_writes",
    "cl_khr_extended_bit_ops",
    "cl_amd_media_ops",
    "cl_amd_media_ops2",
    "__opencl_c_int64",
    "__opencl_c_images",
    "__opencl_c_3d_image_writes",
    "__opencl_c_read_write_images",
)

_LATER_EXTENSIONS = (
    "cl_khr_expect_assume",
    "cl_khr_integer_dot_product",
    "cl_khr_subgroup_ballot",
    "cl_khr_subgroup_clustered_reduce",
    "cl_khr_subgroup_extended_types",
    "cl_khr_subgroup_non_uniform_arithmetic",
    "cl_khr_subgroup_non_uniform_vote",
    "cl_khr_subgroup_rotate",
    "cl_khr_subgroup_shuffle",
    "cl_khr_subgroup_shuffle_relative",
    "__opencl_c_integer_dot_product_input_4x8bit",
    "__opencl_c_integer_dot_product_input_4x8bit_packed",
)

#: The core features and the rest. Most need doubles, halves, 64-bit atomics or flat pointers from the back end.
ALL_FEATURES = (
    *CORE_FEATURES,
    "cl_khr_fp16",
    "cl_khr_fp64",
    "cl_khr_int64_base_atomics",
    "cl_khr_int64_extended_atomics",
    "cl_khr_subgroups",
    "cl_ext_float_atomics",
    *_LATER_EXTENSIONS,
    "__opencl_c_fp64",
    "__opencl_c_generic_address_space",
    "__opencl_c_program_scope_global_variables",
    "__opencl_c_atomic_order_acq_rel",
    "__opencl_c_atomic_order_seq_cst",
    "__opencl_c_atomic_scope_device",
    "__opencl_c_atomic_scope_all_devices",
    "__opencl_c_subgroups",
    "__opencl_c_work_group_collective_functions",
)

#: Those that clang is not told of, since it would then warn at their pragmas. libclc's features.h defines them.
_MACRO_FEATURES = frozenset(
    {"cl_khr_extended_bit_ops", "cl_ext_float_atomics", "cl_intel_required_subgroup_size", *_LATER_EXTENSIONS}
)
_CLANG_EXTENSIONS = ("cl_clang_storage_class_specifiers", "__cl_clang_variadic_functions", "__cl_clang_bitfields")


@dataclass(frozen=True)
class Arch:
    """One processor of a target."""

    name: str
    triple: str
    cpu: str
    """LLVM's name for the processor."""
    features: tuple[str, ...] = ALL_FEATURES
    """The OpenCL extensions and optional features that it claims."""
    llvm_features: str = ""
    """LLVM's subtarget features, such as `+wavefrontsize64`, separated by commas."""
    clang_flags: tuple[str, ...] = ()
    """Further `clang -cc1` flags, for kernels and for the library."""
    program_flags: tuple[str, ...] = ()
    """The same for the user's code alone. They come after those of the program's `options`."""
    sub_group_size: int = 1
    """The work-items of a full sub-group."""
    suffix: str = ""
    """The file ending of its binaries, if that is not its target's."""
    optimised_as: str = ""
    """An arch of this target whose optimised IR serves this one too, if the source does not test the arch."""
    also_runs_on: tuple[str, ...] = ()
    """Other archs that load this one's binary."""
    platform_tag: str = ""
    """The wheel platform that its binaries need; empty for any."""
    reuses_machine: bool = True
    """False if LLVM's back end for it remembers an earlier module, so that each job needs a new one."""
    unsupported: tuple[str, ...] = ()
    """Built-ins that it cannot have, by name."""
    compiled_as: str = ""
    """An arch of this target whose unoptimised IR serves this one too, for each file that does not test the arch."""
    bfloat_instructions: tuple[str, ...] = ()
    """LLVM's operations on `bfloat` that reach its back end, such as `fptrunc` from a float; others use floats."""
    tuned_apart: bool = False
    """Whether it is lowered and optimised again where the result for its `optimised_as` has `suits_relatives` False."""


def arch_macro(name: str) -> str:
    """The macro by which kernels know an arch, such as `CLCBUILD_ARCH_SM_80`. Define it in `Arch.clang_flags`."""
    return f"CLCBUILD_ARCH_{name.upper().replace('-', '_')}"


def arch_flags(arch: Arch) -> Iterator[str]:
    """The `clang -cc1` flags that describe an arch."""
    yield from ("-triple", arch.triple)
    if arch.cpu:
        yield from ("-target-cpu", arch.cpu)
    for feature in filter(None, arch.llvm_features.split(",")):
        yield from ("-target-feature", feature)
    known = [feature for feature in arch.features if feature not in _MACRO_FEATURES]
    yield ",+".join(["-cl-ext=-all", *known, *_CLANG_EXTENSIONS])
    # Clang defines macros only for the features that change the language; the prelude does the rest.
    yield from (f"-D__CLC_HAS_{feature}" for feature in arch.features)
    yield f"-D__CLC_SUB_GROUP_SIZE={arch.sub_group_size}"
    yield from arch.clang_flags
