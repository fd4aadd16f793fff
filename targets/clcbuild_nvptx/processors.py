"""The compute capabilities of LLVM 22."""

from clcbuild.arch import arch_macro
from clcbuild.target import Arch

__all__ = ["capability"]

#: Each compute capability, with the first PTX version that has both it and `shfl.sync`, which came with 6.0.
#: A later one would shut out older drivers.
_PTX_VERSIONS = {
    **dict.fromkeys((50, 52, 53, 60, 61, 62, 70), 60),
    72: 61,
    75: 63,
    80: 70,
    86: 71,
    87: 74,
    88: 90,
    89: 78,
    90: 78,
    100: 86,
    101: 86,
    103: 88,
    110: 90,
    120: 87,
    121: 88,
}
#: The same for `sm_90a` and its kin, which add instructions that no other capability has.
_SPECIFIC_VERSIONS = {90: 80, 100: 86, 103: 88, 110: 90, 120: 87, 121: 88}

#: Capabilities with the same overrides and packed arithmetic. The first of each row is optimised for all of them.
_RELATIVES = ((60, 61, 62), (70, 72, 75), (80, 86, 87, 88, 89, 90), (100, 101, 103, 110, 120, 121))

#: sm_80 has `fma`, in which LLVM writes the other arithmetic.
_BFLOAT_INSTRUCTIONS = ("fptrunc", "fpext", "fadd", "fsub", "fmul", "fmuladd", "fma", "fneg", "fcmp")

#: Every PTX version that LLVM writes, from that of the oldest capability.
PTX_VERSIONS = (40, 41, 42, 43, 50, *range(60, 66), *range(70, 79), *range(80, 89), 90)


def features_for(version: int) -> str:
    """LLVM may always use `activemask`, of PTX 6.2. The version is raised to that only in the files that have it."""
    return f"+ptx{version}" + ",+ptx62" * (version < 62)


def _naming_flags(name: str) -> tuple[str, ...]:
    return "-DCLCBUILD_TARGET_NVPTX", f"-D{arch_macro(name)}", f"-DCLCBUILD_SM={capability(name)}"


def _arch(name: str, version: int, also_runs_on: tuple[str, ...] = ()) -> Arch:
    return Arch(
        name=name,
        triple="nvptx64-nvidia-cuda",
        cpu=name,
        llvm_features=features_for(version),
        clang_flags=("-DFP_FAST_FMA", "-DFP_FAST_FMAF", f"-D__CLC_SM={capability(name)}", *_naming_flags(name)),
        also_runs_on=also_runs_on,
        sub_group_size=32,
        optimised_as=next((f"sm_{row[0]}" for row in _RELATIVES if capability(name) in row), ""),
        compiled_as="sm_60",
        reuses_machine=False,  # It numbers the calls of all modules in one sequence.
        bfloat_instructions=_BFLOAT_INSTRUCTIONS if capability(name) >= 80 else (),
    )


def capability(name: str) -> int:
    """80 for `sm_80`."""
    return int(name.removeprefix("sm_").removesuffix("a"))


def ptx_version(arch: Arch) -> int:
    """70 for PTX 7.0."""
    return int(arch.llvm_features.split(",")[0].removeprefix("+ptx"))


ARCHS = (
    *(
        _arch(f"sm_{number}", version, tuple(f"sm_{later}" for later in _PTX_VERSIONS if later > number))
        for number, version in _PTX_VERSIONS.items()
    ),
    *(_arch(f"sm_{number}a", version, (f"sm_{number}",)) for number, version in _SPECIFIC_VERSIONS.items()),
)

#: The macros that depend on the arch.
MACROS = (
    "__CUDA_ARCH__",
    "__CLC_SM",
    "CLCBUILD_SM",
    *(arch_macro(arch.name) for arch in ARCHS),
    *(f"__CUDA_ARCH_FEAT_SM{capability(arch.name)}_ALL" for arch in ARCHS if arch.name.endswith("a")),
)
