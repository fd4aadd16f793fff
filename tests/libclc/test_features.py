"""Feature macros are true for the arch and the `std`."""

import re

import pytest

from clcbuild import toolchain
from clcbuild.errors import BuildError
from clcbuild.frontend import compiler
from support.building import registry

SPECS = ["nvptx:sm_60", "amdgcn:gfx1100", "cpu:x86-64", "r600:cedar"]
FROM_2_0 = {"cl_khr_subgroups", "cl_ext_float_atomics", "cl_khr_srgb_image_writes"}


def arch_of(spec):
    return registry().resolve([spec], {})[0].arch


def clang(spec, std, source, *flags):
    prelude = ["-include", str(compiler.LIBRARY / "include" / "prelude.h")]
    arguments = ["-x", "cl", f"-cl-std={std}", *compiler.arch_flags(arch_of(spec)), *prelude, *flags, "-"]
    return toolchain.run_clang(arguments, stdin=source.encode())


def macros(spec, std):
    return dict(re.findall(r"#define (\w+) (.*)", clang(spec, std, "", "-E", "-dM").stdout.decode()))


@pytest.mark.parametrize("spec", SPECS)
def test_extension_macros_are_those_that_the_arch_claims(spec):
    claimed = {name for name in arch_of(spec).features if name.startswith("cl_")}
    early = {name for name in claimed - FROM_2_0 if not name.startswith(("cl_khr_subgroup_", "cl_intel_"))}
    for std, expected in (("CL1.2", early), ("CL3.0", claimed)):
        assert {name for name in macros(spec, std) if re.match("cl_(khr|amd|ext|intel)_", name)} == expected


@pytest.mark.parametrize("spec", SPECS)
def test_optional_features_are_those_that_the_arch_claims(spec):
    defined = {name for name in macros(spec, "CL3.0") if re.match("__opencl_c_(?!ext_|named_)", name)}
    assert defined == {name for name in arch_of(spec).features if name.startswith("__opencl_c_")}


@pytest.mark.parametrize(("std", "version"), [("CL1.1", "120"), ("CL1.2", "120"), ("CL2.0", "200"), ("CL3.0", "300")])
def test_the_device_version_follows_std_and_never_brings_pipes_or_enqueue(std, version):
    defined = macros(SPECS[0], std)
    assert defined["__OPENCL_VERSION__"] == version
    assert not {"__opencl_c_pipes", "__opencl_c_device_enqueue"} & defined.keys()


@pytest.mark.parametrize("std", ["CL1.2", "CL2.0", "CL3.0"])
def test_enabling_a_claimed_extension_gives_no_warning(std):
    names = [name for name in macros(SPECS[0], std) if name.startswith("cl_")]
    source = "".join(f"#pragma OPENCL EXTENSION {name} : enable\n" for name in names)
    result = clang(SPECS[0], std, source, "-fsyntax-only")
    # Clang has no way to accept these pragmas before 2.0.
    unavoidable = ["cl_khr_extended_bit_ops", "cl_khr_integer_dot_product"] if std == "CL1.2" else []
    assert (result.returncode, re.findall(r"warning: .*'(\w+)'", result.stderr.decode())) == (0, unavoidable)


@pytest.mark.parametrize(
    ("spec", "fast"),
    [
        ("nvptx:sm_60", {"FP_FAST_FMAF", "FP_FAST_FMA"}),
        ("amdgcn:gfx1100", {"FP_FAST_FMAF", "FP_FAST_FMA"}),
        ("amdgcn:gfx803", {"FP_FAST_FMA"}),
        ("cpu:x86-64", set()),
        ("cpu:x86-64-v3", {"FP_FAST_FMAF", "FP_FAST_FMA"}),
        ("r600:cedar", set()),
    ],
)
def test_fma_is_called_fast_only_where_it_is(spec, fast):
    assert {"FP_FAST_FMAF", "FP_FAST_FMA"} & macros(spec, "CL1.2").keys() == fast


@pytest.mark.parametrize(
    ("body", "std", "message"),
    [
        ("atom_add(p, 1);", "CL1.2", "does not support 64-bit atomics"),
        ("double x = *p;", "CL1.2", "requires cl_khr_fp64"),
        ("double4 x;", "CL1.2", "does not support double precision"),
        ("half4 x;", "CL1.2", "does not support half precision"),
        ("half x;", "CL1.2", "half' is not allowed"),
        ("", "CL2.0", "OpenCL C 2.0 needs the generic address space"),
    ],
)
def test_using_what_an_arch_lacks_is_an_error_that_says_so(build, body, std, message):
    with pytest.raises(BuildError, match=message):
        build(f"kernel void k(global long *p) {{ {body} }}", std=std, targets=["r600:cedar"])
