"""The prelude against clang's opencl-c-base.h, which has the specification's types, constants and macros."""

import re

import numpy as np
import pytest

from support.numbers import ENABLE_HALF
from support.overloads import declarations
from support.overloads.checks import Checker
from support.overloads.declarations import STANDARDS

pytestmark = pytest.mark.skipif(declarations.header_folder() is None, reason=f"needs {declarations.CLANG}'s opencl-c.h")

_PIPES_AND_ENQUEUE = (
    r"CLK_(DEVICE_QUEUE|ENQUEUE|EVENT|INVALID|NULL|OUT_OF|PROFILING|SUCCESS)\w*|CL_(COMPLETE|QUEUED|RUNNING|SUBMITTED)"
    r"|MAX_WORK_DIM|kernel_enqueue_flags_t|clk_profiling_info|ndrange_t|__opencl_c_(pipes|device_enqueue)"
)
_CLANGS_OWN = r"_OPENCL_BASE_H_|__half\w*"
NOT_WANTED = re.compile(f"{_PIPES_AND_ENQUEUE}|{_CLANGS_OWN}")

#: The specification fixes these values. It leaves flags' to the implementation, and NAN equals nothing.
FIXED = re.compile(
    r"(M|FLT|DBL|HALF)_\w+|(S?CHAR|UCHAR|U?SHRT|U?INT|U?LONG)_(MIN|MAX|BIT)|MAXFLOAT|HUGE_VALF?|INFINITY"
)


@pytest.mark.parametrize("std", STANDARDS)
def test_every_macro_type_and_enumerator_is_there_and_each_limit_has_its_value_and_type(build, std):
    arch, header = Checker(build.spec).spec.arch, declarations.header_folder() / "opencl-c-base.h"
    macros = dict(re.findall(r"^#define (\w+)(.*)", declarations.macros(arch, std, header), re.MULTILINE))
    types, enumerators = declarations.types_and_enumerators(arch, std, header)
    assert {"FLT_MAX", "as_float4"} <= macros.keys()
    assert {"uchar16", "cl_mem_fence_flags"} <= types
    assert ("memory_order_relaxed" in enumerators) == (std != "CL1.2")
    checks = {name: f"#ifndef {name}\n#error no {name}\n#endif" for name in macros}
    checks |= {name: f"typedef {name} has_{name};" for name in types}
    checks |= {name: f"enum {{ has_{name} = {name} }};" for name in enumerators}
    for name in filter(FIXED.fullmatch, macros):
        # The reference's text may name other macros, each of which is compared in its turn.
        same_type = f"__builtin_types_compatible_p(__typeof__({name}), __typeof__({macros[name]}))"
        checks[name] = f'_Static_assert({name} == ({macros[name]}) && {same_type}, "{name}");'
    source = "\n".join(text for name, text in checks.items() if not NOT_WANTED.fullmatch(name))
    assert list(build(f"{ENABLE_HALF}{source}\nkernel void k(void) {{}}", std=std)) == ["k"]


@pytest.mark.parametrize("std", ["CL1.0", "CL1.1"])
def test_the_oldest_versions_build(build, std):
    program = build("kernel void k(global int *p) { *p = __OPENCL_C_VERSION__ + max(*p, 1); }", std=std)
    program.k(out := np.zeros(1, np.int32), global_size=1)
    assert out[0] == {"CL1.0": 101, "CL1.1": 111}[std]
