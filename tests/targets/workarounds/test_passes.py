"""What each pass hides or rewrites, and what it leaves to the back end."""

from dataclasses import replace

import pytest

from clcbuild import ir
from clcbuild.llvm import Machine
from clcbuild_amdgcn import Amdgcn
from clcbuild_amdgcn.workarounds.hiding import COPY
from clcbuild_nvptx import Nvptx
from support import passes

PARAMETERS = """i32 %a, i32 %b, i64 %l, i64 %m, i16 %s, i8 %c, i1 %p, float %x, float %y, \
<2 x i32> %v, <2 x float> %w, <2 x half> %h"""


def function(body, attributes=""):
    """Semicolons part the instructions."""
    lines = "".join(f"  {line.strip()}\n" for line in body.split(";"))
    return f"define void @f({PARAMETERS}) {attributes}{{\n{lines}  ret void\n}}\n"


def mended(workaround, body, cpu="gfx90a", features=""):
    target = Nvptx() if cpu.startswith("sm") else Amdgcn()
    module = ir.Module.parse(function(body))
    machine = Machine(replace(target.arch(cpu), llvm_features=features), optimise=True)
    next(each for each in target.workarounds() if each.name == workaround).apply(module, machine)
    return module


def hidden(module):
    """The values, by name or else by opcode, that go into a copy."""
    passes.as_llvm_prints(module)
    result, found = module.functions["f"], set()
    for call in result.find(f"@{COPY}"):
        value = call.operands[0]
        while value.text.startswith("%t.") and (source := result.definition(value)).op.endswith(
            ("cast", "element", "zext", "freeze")
        ):
            value = source.operands[source.op == "insertelement"]
        found.add(source.op if value.text.startswith("%t.") else value.text)
    return found


ID = "%i = call i32 @llvm.amdgcn.workitem.id.x()"
CARRY = "%k = zext i1 %p to i32; %u = add i32 %a, %b; %r = add i32 %u, %k"
WITH_ONES = "%u = insertelement <2 x i32> %v, i32 -1, i32 0"
TURNED = "%u = shufflevector <2 x i32> %v, <2 x i32> zeroinitializer, <2 x i32> <i32 1, i32 2>"
FUSED = "call float @llvm.fma.f32(float %x, float %x, float %y)"
MAXIMUM = "%u = call float @llvm.maxnum.f32(float %x, float 2.0)"
MEDIAN = """%k = call float @llvm.minnum.f32(float %x, float 2.0); %q = call float @llvm.minnum.f32(float %u, float %y);
%r = call float @llvm.maxnum.f32(float %k, float %q)"""


@pytest.mark.parametrize(
    ("workaround", "body", "expected"),
    [
        ("float-division", "%r = udiv i32 %a, %b", {"%a"}),
        ("float-division", "%r = sdiv <2 x i32> %v, <i32 3, i32 5>", {"%v"}),
        ("float-division", "%r = sdiv i16 %s, %s", {"%s"}),
        ("float-division", "%u = zext i32 %a to i64; %r = urem i64 %u, 7", {"%a"}),
        ("float-division", "%r = urem i64 %l, %m", {"0"}),
        ("float-division", "%r = udiv i32 %a, 7; %q = sdiv i64 %l, -8; %u = udiv i16 %s, %s", set()),
        ("24-bit-product", "%k = and i32 %a, 255; %u = zext i32 %k to i64; %r = mul i64 %u, 12", {"%k"}),
        ("24-bit-product", "%u = zext i32 %a to i64; %r = mul i64 %u, 12; %q = mul i32 %a, %b", set()),
        ("sign-bytes", "%u = ashr i32 %a, 8; %r = or i32 %u, %b", {"ashr"}),
        ("sign-bytes", "%u = sext i8 %c to i32; %r = shl i32 %u, 8", {"sext"}),
        ("sign-bytes", "%u = ashr i32 %a, 8; %r = add i32 %u, %b; %k = ashr i32 %a, 31; %q = or i32 %k, %b", set()),
        ("or-with-ones", f"{WITH_ONES}; %r = or <2 x i32> %u, %v", {"%u"}),
        ("or-with-ones", f"{WITH_ONES}; %r = call i32 @llvm.vector.reduce.or.v2i32(<2 x i32> %u)", {"%u"}),
        ("or-with-ones", "%k = zext i32 %a to i64; %u = xor i64 %k, -1; %r = or i64 %u, %l", {"%u"}),
        ("or-with-ones", "%k = zext i32 %a to i64; %u = shl i64 %l, 32; %r = or i64 %u, %k", set()),
        ("carry-out", f"{CARRY}; %q = icmp ult i32 %r, %u", {"%u"}),
        ("swapped-words", f"{TURNED}; %r = or <2 x i32> %u, %u", {"%u"}),
        ("swapped-words", f"{TURNED}; %r = or <2 x i32> %u, %v", set()),
        ("carry-out", CARRY, set()),
        ("sign-masks", "%r = and <2 x i32> %v, splat (i32 255); %q = and i32 %a, 2147483647", set()),
        ("wide-equality", "%u = zext i64 %l to i128; %r = icmp eq i128 %u, -5", set()),
        ("long-distance", "%u = sub i64 %l, %m; %k = sub i64 %m, %l; %r = select i1 %p, i64 %u, i64 %k", {"%u"}),
        ("long-distance", "%u = sub i32 %a, %b; %k = sub i32 %b, %a; %r = select i1 %p, i32 %u, i32 %k", set()),
        ("leading-zeros", "%r = call i8 @llvm.ctlz.i8(i8 %c, i1 true)", {"call"}),
        ("leading-zeros", "%r = call i32 @llvm.ctlz.i32(i32 %a, i1 true)", set()),
        ("masked-local-id", f"{ID}; %r = and i32 %i, %a", {"%i"}),
        ("masked-local-id", f"{ID}; %r = and i32 %i, 64", set()),
        ("half-product", "%u = fmul <2 x float> %w, %w; %r = fptrunc <2 x float> %u to <2 x half>", {"%u"}),
        ("half-product", f"%u = {FUSED}; %r = fptrunc float %u to half", set()),
        ("zero-minus", "%r = fsub <2 x float> <float 1.0, float 0.0>, %w", {"<float 1.0, float 0.0>"}),
        ("zero-minus", "%r = fsub nsz float 0.0, %x; %q = fsub float 1.0, %x", set()),
        ("nan-select", "%r = fcmp ueq float %x, 3.0", {"3.0"}),
        ("nan-select", "%r = fcmp one float %x, 0.0; %q = fcmp oeq float %x, 3.0", set()),
        ("negated-median", f"{MAXIMUM}; %r = call float @llvm.minnum.f32(float %u, float 4.0)", {"call"}),
        ("negated-median", f"{MAXIMUM}; %r = call float @llvm.minnum.f32(float %u, float %y)", set()),
        ("median-of-nan", f"{MAXIMUM}; {MEDIAN}", {"%q"}),
        ("median-of-nan", f"{MAXIMUM}; {MEDIAN.replace('%r = call', '%r = call nnan')}", set()),
        ("half-signs", "%r = call <2 x half> @llvm.copysign.v2f16(<2 x half> poison, <2 x half> %h)", {"%h"}),
        ("infinite-fraction", "%r = call half @llvm.minnum.f16(half poison, half 0xH3BFF)", {"0xH3BFF"}),
        ("infinite-fraction", "%r = call float @llvm.minnum.f32(float %x, float 1.0)", set()),
    ],
)  # fmt: skip
def test_it_hides_only_what_could_take_the_faulty_path(workaround, body, expected):
    assert hidden(mended(workaround, body)) == expected


def test_a_hidden_result_takes_over_every_use():
    found = mended("sign-bytes", "%u = ashr i32 %a, 8; %r = or i32 %u, %b; %q = add i32 %u, %b")
    wanted = f"%u = ashr i32 %a, 8; %k = call i32 @{COPY}(i32 %u); %r = or i32 %k, %b; %q = add i32 %k, %b"
    passes.assert_same(found, function(wanted))


def test_a_switched_off_feature_joins_those_of_the_arch():
    found = mended("dot-product", "%r = mul i32 %a, %b", "gfx1100", "+wavefrontsize64")
    passes.assert_same(found, function("%r = mul i32 %a, %b", '"target-features"="+wavefrontsize64,-dot7-insts" '))


@pytest.mark.parametrize(
    ("workaround", "cpu", "body", "expected"),
    [
        (
            *("widened-division", "gfx90a", "%r = sdiv i64 %l, %m; %q = sdiv i64 %l, 7"),
            "%k = icmp eq i64 %m, -1; %n = sub i64 0, %l; %u = sdiv i64 %l, %m; %r = select i1 %k, i64 %n, i64 %u;"
            "%q = sdiv i64 %l, 7",
        ),
        (
            *("wrapping-index", "sm_80", "%k = sext i8 %c to i64; %r = getelementptr i32, ptr null, i64 %k"),
            "%k = sext i8 %c to i64; %n = freeze i8 %c; %u = sext i8 %n to i64;"
            "%r = getelementptr i32, ptr null, i64 %u",
        ),
        (
            *("mixed-elements", "sm_80"),
            "%r = getelementptr i32, ptr null, i64 %l; %q = getelementptr i8, ptr null, i64 %l",
            "%k = shl i64 %l, 2; %r = getelementptr i8, ptr null, i64 %k; %q = getelementptr i8, ptr null, i64 %l",
        ),
        (
            *("last-trap", "gfx1100", "call void @llvm.trap()"),
            "call void @llvm.trap(); call void @llvm.amdgcn.wave.barrier()",
        ),
        (
            *(
                "top-bit-shift",
                "sm_80",
                "%r = shl nsw i32 %a, 31; %q = shl nsw i32 %a, 30; %u = mul nsw i16 %s, -32768",
            ),
            "%r = shl i32 %a, 31; %q = shl nsw i32 %a, 30; %u = mul i16 %s, -32768",
        ),
        (
            *("wide-shift-amount", "sm_80", "%k = icmp ult i64 %m, 64; %r = shl i64 %l, %m; %q = shl i64 %m, %l"),
            "%k = icmp ult i64 %m, 64; %n = and i64 %m, 63; %r = shl i64 %l, %n; %q = shl i64 %m, %l",
        ),
        (
            *("least-magnitude", "sm_80", "%r = call i32 @llvm.abs.i32(i32 %a, i1 false)"),
            '%n = call i32 asm "neg.s32 $0, $1\\3B", "=r,r"(i32 %a); %r = call i32 @llvm.smax.i32(i32 %a, i32 %n)',
        ),
    ],
)
def test_it_rewrites(workaround, cpu, body, expected):
    passes.assert_same(mended(workaround, body, cpu), function(expected))
