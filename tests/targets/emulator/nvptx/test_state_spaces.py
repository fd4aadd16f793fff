"""Memory, variables and parameters are laid out and checked as on the GPU, and what is unknown stops the build."""

import re

import numpy as np
import pytest

from clcbuild.errors import BuildError
from clcbuild.runtime.devices import KernelError
from support.emulating import Emulated
from support.ptx import GARBAGE, module, per_thread

VARIABLES = """
.const .align 4 .b8 bytes[8] = {1, 2, 0x83, 4, 5};  // The rest is zeros.
.global .f32 reals[] = {1.5, 0f40200000};
.global .u32 counter;
.const .u64 pointers[2] = {bytes+2, generic(bytes)+4};
.global .align 8 .u8 packed[9] = {7, 0xFF(generic(reals)+4), 0xFF00(generic(reals)+4), 0xFF0000(generic(reals)+4),
  0xFF000000(generic(reals)+4), 0xFF00000000(generic(reals)+4), 0xFF0000000000(generic(reals)+4),
  0xFF000000000000(generic(reals)+4), 0xFF00000000000000(generic(reals)+4)};
.shared .b32 common;
.extern .shared .align 16 .b8 dynamic[];
.func fill() { st.shared.b32 [common], 11; st.shared.b32 [dynamic], 22; ret; }
.visible .entry laid_out(.param .u8 a, .param .u64 .ptr .global .align 1 out, .param .align 16 .b8 b[20], .param .s16 c)
.maxntid 16, 4 {
  .reg .b64 %out, %b; .reg .b32 %r<4>;
  ld.param.u64 %out, [out]; mov.u64 %b, b;
  ld.param.u8 %r0, [a]; ld.param.u32 %r1, [%b+16]; ld.param.s16 %r2, [c]; mov.u32 %r3, %dynamic_smem_size;
  st.global.v4.b32 [%out], {%r0, %r1, %r2, %r3};
}
"""
TINY = 0x00000001  # The least subnormal float.


def atomic(statement, start):
    """What is left in shared memory after every lane has done it."""
    return f".shared .b32 s; st.shared.b32 [s], {start}; bar.sync 0; {statement}; bar.sync 0; ld.shared.b32 %r0, [s];"


#: A kernel's body, and what its lane 0 should end with.
RESULTS = {
    "ld.const.u32 %r0, [bytes+4];": 5,
    "ld.const.s8 %r0, [bytes+2];": -125,
    "ld.const.v4.u8 {%h0, _, %h1, %h2}, [bytes]; mov.b32 %r0, {%h1, %h2};": 0x40083,
    "ld.b32 %r0, [reals];": 0x3FC00000,
    "ld.const.u64 %d0, [pointers]; ld.const.u8 %r0, [%d0+-1];": 2,
    "ld.const.u64 %d0, [pointers+8]; ld.u8 %r0, [%d0];": 5,
    "ld.global.u64 %d0, [packed]; ld.global.u8 %d1, [packed+8]; shr.u64 %d0, %d0, 8; bfi.b64 %d0, %d1, %d0, 56, 8;"
    "ld.b32 %r0, [%d0];": 0x40200000,
    ".shared .b32 s; ld.shared.b32 %r0, [s];": GARBAGE,
    ".local .b32 l; ld.local.b32 %r0, [l];": GARBAGE,
    ".local .b32 l; cvta.local.u64 %d0, l; st.b32 [%d0], %t; ld.local.b32 %r0, [l];": 0,
    ".shared .b32 s[2]; cvta.shared.u64 %d0, s; st.b32 [%d0+4], 9; cvta.to.shared.u64 %d0, %d0;"
    "ld.shared.b32 %r0, [%d0+4];": 9,
    ".shared .b32 s; cvta.shared.u64 %d0, s; isspacep.shared %p0, %d0; isspacep.global %p1, %d0;"
    "isspacep.global %p2, %array; selp.u32 %r0, 1, 0, %p0; @%p1 add.u32 %r0, %r0, 2; @%p2 add.u32 %r0, %r0, 4;": 5,
    ".shared .b32 s[3]; st.shared.b32 [s], 1; call fill; ld.shared.b32 %r0, [common]; ld.shared.b32 %r1, [dynamic];"
    "ld.shared.b32 %r2, [s]; mad.lo.u32 %r0, %r0, %r1, %r2;": 243,
    "{ .reg .b32 %r0; mov.u32 %r0, 5; bra L; L: } { L: } /* The inner names hide the outer. */": 0,
    atomic("atom.shared.inc.u32 %r1, [s], 9", 0): 2,
    atomic("atom.shared.dec.u32 %r1, [s], 9", 50): 8,
    atomic("sub.s32 %r1, %t, 4; red.relaxed.cta.shared.min.s32 [s], %r1", 0): -4,
    atomic("red.shared.add.noftz.f16x2 [s], %r0", 0x3C000001): 0x3C000001,
    atomic(f"cvta.shared.u64 %d0, s; red.add.f32 [%d0], 0f{TINY:08x}", 0): 32,
    f"red.global.add.f32 [%array], 0f{TINY:08x}; ld.global.b32 %r0, [%own];": 0,
}
FAULTS = {
    "ld.global.u32 %r0, [%own+2];": "misaligned read at byte 2 of #0",
    "st.global.v2.b32 [%array+4], {%r0, %r0};": "misaligned write at byte 4 of #0",
    "st.global.u32 [%own+4], 0;": r"out-of-bounds write at byte 128 of #0, .*, in the work-item \(31, 0, 0\)",
    ".shared .b32 s[2]; st.shared.b32 [s+24], 0;": "out-of-bounds write at byte 24 of local memory",
    ".local .b32 l; ld.local.b32 %r0, [l+4];": "out-of-bounds read at byte 4 of private memory",
    "cvta.const.u64 %d0, bytes; st.b32 [%d0], 0;": "read-only",
    "ld.const.u32 %r0, [%array];": "where there is no memory",
    ".shared .b32 s; mov.u64 %d0, s; ld.b32 %r0, [%d0];": "read through a null pointer",
    ".local .b32 l; cvta.local.u64 %d0, l; atom.add.u32 %r0, [%d0], 1;": "an atomic operation on private memory",
}
NAMES = {body: f"k{index}" for index, body in enumerate([*RESULTS, *FAULTS])}
TEXT = module(
    VARIABLES
    + "".join(per_thread(name, body) for body, name in NAMES.items())
    + per_thread("count", "atom.global.add.u32 %r0, [counter], 1;", ".reqntid 32")
)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return Emulated(TEXT, "sm_80")


@pytest.mark.parametrize("body", RESULTS, ids=NAMES.get)
def test_an_access_reaches_the_right_bytes(run, body):
    run(NAMES[body], values := np.zeros(32, np.uint32), shared=16)
    assert values[0] == RESULTS[body] % (1 << 32), body


@pytest.mark.parametrize("body", FAULTS, ids=NAMES.get)
def test_a_bad_access_is_a_fault(run, body):
    with pytest.raises(KernelError, match=FAULTS[body]):
        run(NAMES[body], np.zeros(32, np.uint32), shared=16)


def test_a_variable_keeps_its_value_between_launches(run):
    for start in (0, 32):
        run("count", values := np.zeros(32, np.uint32))
        assert sorted(values) == list(range(start, start + 32))


def test_parameters_and_limits_come_from_the_declarations(run):
    kernels, out = run.library.kernels, np.zeros(4, np.int32)
    assert kernels["laid_out"].parameters == [[0, 1], [8, 8], [16, 20], [36, 2]]
    assert (kernels["laid_out"].most_items, kernels["count"].required_local_size) == (64, [32, 1, 1])
    assert kernels["count"].local_limit == 163 << 10
    run("laid_out", np.uint8(200), out, np.void(np.arange(5, dtype=np.int32).tobytes()), np.int16(-3), shared=48)
    assert out.tolist() == [200, 4, -3, 48]


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ("vadd.u32.u32.u32 %r0, %r0, %r0;", "vadd.u32.u32.u32"),
        ("add.rna.f32 %r0, %r0, %r0;", "add.rna.f32"),
        ("ld.shared::cluster.u32 %r0, [%own];", "ld.shared::cluster.u32"),
        ("add.f32 %r0, %r0;", "add.f32 %r0, %r0"),
        ("bar.sync 1, 64;", "bar.sync 1, 64"),
        ("mov.u32 %r0, %envreg3;", "%envreg3"),
        ("add.u64 %r0, %r0, 1;", "add.u64 %r0"),
        ("call vprintf;", "vprintf"),
        (".reg .v4 .f32 v;", ".v4"),
    ],
)
def test_what_it_lacks_is_a_build_error_that_names_it(tmp_path, body, named):
    with pytest.raises(BuildError, match=f"the emulator does not have .*{re.escape(named)}"):
        Emulated(module(per_thread("k", body)), "sm_80")


def test_a_half_at_the_end_of_an_array_can_be_updated_through_its_word(tmp_path):
    body = "ld.global.b32 %r1, [%array+128]; add.u32 %r2, %r1, 1; atom.global.cas.b32 %r1, [%array+128], %r1, %r2;"
    values = np.zeros(66, np.uint16)
    Emulated(module(per_thread("k", body)), "sm_80")("k", values[:65], group=(1,))
    assert values[64:].tolist() == [1, 0]
