"""The gfx processors of LLVM 22."""

from clcbuild.arch import arch_macro
from clcbuild.target import ALL_FEATURES, Arch

__all__ = ["local_memory"]

#: Each generic processor, and those that load its code.
_GENERIC = {
    "gfx9-generic": "gfx900 gfx902 gfx904 gfx906 gfx909 gfx90c",
    "gfx9-4-generic": "gfx942 gfx950",
    "gfx10-1-generic": "gfx1010 gfx1011 gfx1012 gfx1013",
    "gfx10-3-generic": "gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036",
    "gfx11-generic": "gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153",
    "gfx12-generic": "gfx1200 gfx1201",
}
_OTHERS = (
    "gfx600 gfx601 gfx602 gfx700 gfx701 gfx702 gfx703 gfx704 gfx705 gfx801 gfx802 gfx803 gfx805 gfx810 "
    "gfx908 gfx90a gfx1250 gfx1251"
)

#: Processors with the same wave size, packed arithmetic and local memory. The first of each row is optimised for all.
_RELATIVES = [
    [member for name in row.split() for member in (*_GENERIC.get(name, "").split(), name) if member != "gfx950"]
    for row in (
        "gfx9-generic gfx908",
        "gfx90a gfx9-4-generic",
        "gfx10-3-generic gfx10-1-generic gfx11-generic gfx12-generic",
    )
]

#: The first of the row that has arithmetic on pairs of floats.
PACKING = "gfx90a"

#: Every GPU from Vega on.
DEFAULTS = ("gfx908", "gfx90a", *_GENERIC)

_CONCRETE = sorted(" ".join([_OTHERS, *_GENERIC.values()]).split(), key=lambda name: (len(name), name))
NAMES = (*_CONCRETE, *_GENERIC)

#: The identifiers whose meaning to clang depends on the processor or its modes.
MACROS = (
    *(f"__{name.replace('-', '_')}__" for name in NAMES),
    *(f"__GFX{family}__" for family in range(6, 13)),
    *(f"__amdgcn_{name}__" for name in ("processor", "target_id", "feature_xnack", "feature_sramecc")),
    "__AMDGCN_CUMODE__",
    "CLCBUILD_GFX",
    *map(arch_macro, NAMES),
)

_WITH_XNACK = ("gfx801", "gfx810", "gfx9", "gfx101", "gfx10-1")
_WITH_SRAMECC = ("gfx906", "gfx908", "gfx90a", "gfx94", "gfx95", "gfx9-4")
#: Flat addressing came with gfx7.
_GFX6_FEATURES = tuple(name for name in ALL_FEATURES if name != "__opencl_c_generic_address_space")
_LOCAL_KIB = {"gfx6": 32, "gfx950": 160, "gfx125": 320}


def members(name: str) -> list[str]:
    """The processors that a generic one stands for; none for any other."""
    return _GENERIC.get(name, "").split()


def wave_sizes(name: str) -> tuple[int, ...]:
    """The first is the default."""
    if name.startswith("gfx125"):
        return (32,)
    return (32, 64) if name.startswith("gfx1") else (64,)


def has_aperture_registers(name: str) -> bool:
    """Whether it knows by itself where local and private memory lie among flat addresses."""
    return not name.startswith(("gfx6", "gfx7", "gfx8"))


def local_memory(name: str) -> int:
    """The most bytes that a work-group can have."""
    return next((size for prefix, size in _LOCAL_KIB.items() if name.startswith(prefix)), 64) << 10


def _naming_flags(name: str) -> tuple[str, ...]:
    family = name.split("-")[0] if members(name) else name[:-2]
    return "-DCLCBUILD_TARGET_AMDGCN", f"-D{arch_macro(name)}", f"-DCLCBUILD_GFX={family.removeprefix('gfx')}"


def arch(name: str, version: int | None, wave_size: int | None, xnack: bool | None, sramecc: bool | None) -> Arch:
    """A processor with the target's settings. Those for modes that it lacks are left out."""
    default_size = wave_sizes(name)[0]
    features = [f"+wavefrontsize{wave_size}"] if wave_size not in (None, default_size) else []
    for mode, wanted, having in (("xnack", xnack, _WITH_XNACK), ("sramecc", sramecc, _WITH_SRAMECC)):
        if wanted is not None and name.startswith(having):
            features.append(("+" if wanted else "-") + mode)
    return Arch(
        name=name,
        triple="amdgcn-amd-amdhsa",
        cpu=name,
        features=_GFX6_FEATURES if name.startswith("gfx6") else ALL_FEATURES,
        llvm_features=",".join(features),
        # Version 5 loads on older releases than 6, and clang's IR is the same for both; see `lowering.generate`.
        clang_flags=(f"-mcode-object-version={version or 5}", *_naming_flags(name)),
        sub_group_size=wave_size or default_size,
        optimised_as=next((row[0] for row in _RELATIVES if name in row), ""),
        compiled_as="gfx1030" if any(name in row for row in _RELATIVES) else "",
        also_runs_on=tuple(members(name)),
        bfloat_instructions=("fptrunc",) if name.startswith(("gfx950", "gfx125")) else (),
    )
