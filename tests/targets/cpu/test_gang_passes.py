"""The steps that turn a work-item's IR into a gang's."""

import pytest

from clcbuild.ir import I32, I64, PTR, Value
from clcbuild.llvm import Machine
from clcbuild_cpu import Cpu, Vectors, gangs
from clcbuild_cpu.gangs import choices, components, fission, hoisting, steps, unison
from clcbuild_cpu.gangs.accesses import Accesses, Shape
from clcbuild_cpu.gangs.flow import EXIT, Flow
from clcbuild_cpu.gangs.plan import Plan
from clcbuild_cpu.gangs.strides import Strides
from clcbuild_cpu.workers import Form
from support.passes import assert_same, module

HEADER = "define i32 @item(ptr %p, ptr addrspace(3) %tile, i32 %n, i32 %local.x, i32 %clc.lanes) {"


def item(*lines):
    body = "".join(line + "\n" if line.endswith(":") else f"  {line}\n" for line in ("start:", *lines, "ret i32 0"))
    return module(f"{HEADER}\n{body}}}")


def code(*lines):
    return steps.read(item(*lines).functions["item"], lambda _: steps.PURE)


def plan(unit):
    machine = Machine(Cpu().arch("x86-64-v3"), optimise=True)
    return Plan(unit, unit.functions["item"], Vectors(256, True), machine), machine


def widened(unit):
    read, machine = plan(unit)
    read.widen("gang", Form(16))
    return machine.transform(unit, ["sroa", "sccp", "simplify_cfg", "aggressive_dce"]).functions["gang"]


def test_a_small_work_item_gets_its_own_copies_of_its_callees_to_inline():
    def function(name, callee, attributes=""):
        return f"define void @{name}() {attributes} {{\n  call void @{callee}()\n  ret void\n}}\n"

    others = function("helper", "kept") + function("kept", "kept", "noinline") + function("endless", "endless")
    unit = module(function("item", "helper") + others)
    assert gangs.flatten(unit, ["item", "endless"]) == ["item"]
    assert_same(unit, function("item", "flat.helper") + others + function("flat.helper", "kept", "alwaysinline"))


def test_a_local_update_is_one_step_and_hints_are_dropped():
    found = code(
        "call void @llvm.assume(i1 true)",
        "%old = load atomic i32, ptr addrspace(3) %tile monotonic, align 4",
        "%new = call i32 @llvm.smax.i32(i32 %old, i32 %n)",
        "store atomic i32 %new, ptr addrspace(3) %tile monotonic, align 4",
    )
    update, _ = found["start"]
    assert update.op == steps.EACH and [each.op for each in update.code] == ["load", "call", "store"]
    assert [each.text for each in update.operands] == ["%tile", "%n"]


@pytest.mark.parametrize(
    "line",
    [
        "%v = load <32 x float>, ptr %p",
        "%v = zext i32 %n to i128",
        'call void asm "nop", ""()',
        "%v = alloca i8, i32 %n",
    ],
)
def test_what_a_gang_cannot_do_is_refused(line):
    with pytest.raises(steps.Unsupported):
        code(line)


def test_vectors_are_split_and_what_only_moves_lanes_disappears():
    whole = code(
        "%v = insertelement <2 x i32> <i32 5, i32 6>, i32 %n, i32 1",
        "%swapped = shufflevector <2 x i32> %v, <2 x i32> poison, <2 x i32> <i32 1, i32 0>",
        "%sum = add <2 x i32> %swapped, splat (i32 7)",
        "store <2 x i32> %sum, ptr %p",
    )
    first, second, store, _ = components.split(whole)["start"]
    assert [[each.text for each in step.operands] for step in (first, second)] == [["%n", "7"], ["5", "7"]]
    assert store.operands == (*first.results, *second.results, Value(PTR, "%p"))


def test_strides_follow_arithmetic_and_addresses():
    flow = Flow(
        code(
            "%shared = add i32 %n, 1",
            "%triple = mul i32 %local.x, 3",
            "%wide = sext i32 %triple to i64",
            "%at = getelementptr i32, ptr %p, i64 %wide",
            "%square = mul i32 %local.x, %local.x",
        )
    )
    values = [(I32, "%shared"), (I64, "%wide"), (PTR, "%at"), (I32, "%square")]
    assert [Strides(flow, 16, {I32: 4}).stride(Value(*each)) for each in values] == [0, 3, 12, None]


def test_lanes_that_skip_a_block_wait_at_the_join():
    branch = ("%odd = trunc i32 %local.x to i1", "br i1 %odd, label %then, label %join")
    flow = Flow(code(*branch, "then:", "br label %join", "join:"))
    assert list(flow.code) == ["start", "then", "join", EXIT]
    assert Strides(flow, 16, {}).schedule.waiting["then"] == {"join"}


def test_varying_values_become_vectors_and_shared_ones_stay_scalar():
    unit = item(
        "%scale = load float, ptr %p",
        "%x = uitofp i32 %local.x to float",
        "%y = call nnan float @llvm.maxnum.f32(float %x, float %scale)",
        "%at = getelementptr float, ptr %p, i32 %local.x",
        "store float %y, ptr %at",
    )
    gang = widened(unit)
    assert [each.type for each in gang.find("load", "uitofp")] == ["float", "<16 x float>"]
    (maximum,) = gang.find("@llvm.maxnum.v16f32")
    assert maximum.flags == ("nnan",)
    assert [each.operands[0] for each in gang.find("store") if each.align == 1] == [maximum.result]


@pytest.mark.parametrize("test", ["ult i32 %local.x, %n", "eq i32 %held, 0"])
def test_consecutive_addresses_make_one_store_which_is_masked_unless_all_lanes_run(test):
    start = "%square = mul i32 %local.x, %local.x", "%held = and i32 %square, 8", f"%wanted = icmp {test}"
    store = "%x = zext i32 %local.x to i64", "%at = getelementptr i32, ptr %p, i64 %x", "store i32 %n, ptr %at"
    unit = item(*start, "br i1 %wanted, label %then, label %join", "then:", *store, "br label %join", "join:")
    gang = widened(unit)
    assert [each.operands[0].type for each in gang.find("store") if each.align == 1] == ["<16 x i32>"]
    assert [each.callee.startswith("llvm.masked.store") for each in gang.find("@clc.store*", "@llvm.masked*")] == [True]


@pytest.mark.parametrize(
    ("lines", "shape"),
    [
        (["%i = lshr i32 %local.x, 5"], Shape.SAME),
        (["%i = sub i32 %n, %local.x"], Shape.WINDOW),
        (["%i = mul i32 %local.x, 3"], Shape.WINDOW),
        (["%i = srem i32 %local.x, %n"], Shape.WINDOW),
        (["%mask = add i32 %n, -1", "%i = and i32 %local.x, %mask"], Shape.WINDOW),
        (["%edge = icmp slt i32 %local.x, %n", "%i = select i1 %edge, i32 %n, i32 %local.x"], Shape.WINDOW),
        (["%i = xor i32 %local.x, %n"], Shape.PARTNERS),
        (["%i = lshr i32 %local.x, 1"], Shape.NEAR),
        (["%i = mul i32 %local.x, 17"], Shape.SPACED),
        (["%i = mul i32 %local.x, %n"], Shape.PITCHED),
        (["%i = mul i32 %local.x, %local.x"], Shape.SCATTERED),
    ],
)
def test_an_index_gives_a_load_its_shape(lines, shape):
    flow = Flow(
        code(*lines, "%w = sext i32 %i to i64", "%at = getelementptr i32, ptr %p, i64 %w", "%v = load i32, ptr %at")
    )
    (access,) = Accesses(flow, Strides(flow, 16, {I32: 4})).of(flow.code["start"][-2])
    assert access.shape is shape


def test_a_private_array_has_its_lanes_side_by_side_unless_its_address_escapes():
    def stride(*more):
        lines = (
            "%own = alloca [8 x i32], align 4",
            "%at = getelementptr i32, ptr %own, i32 %n",
            "%v = load i32, ptr %at",
        )
        flow = Flow(code(*lines, *more))
        (access,) = Accesses(flow, Strides(flow, 16, {I32: 4, "[8 x i32]": 32})).of(flow.code["start"][2])
        return access.stride

    assert (stride(), stride("store ptr %own, ptr %p")) == (4, 32)


def test_stores_of_neighbouring_fields_become_one_unless_a_load_may_see_the_first():
    def stores(*between):
        first = "%a = getelementptr i64, ptr %p, i32 %local.x", "store i32 1, ptr %a"
        flow = Flow(code(*first, *between, "%b = getelementptr i32, ptr %a, i32 1", "store i32 2, ptr %b"))
        block = Accesses(flow, Strides(flow, 16, {I32: 4, I64: 8})).code["start"]
        return [[value.integer for value in each.operands[:-1]] for each in block if each.op == "store"]

    assert (stores(), stores("%v = load i32, ptr %p")) == ([[1, 2]], [[1], [2]])


@pytest.mark.parametrize(("bound", "common"), [("%n", {Value(I32, "%k")}), ("%local.x", None), ("%loaded", None)])
def test_a_group_is_in_unison_if_only_its_arguments_decide_how_often_it_waits(bound, common):
    loop = (
        "loop:",
        "%k = phi i32 [ 0, %start ], [ %next, %loop ]",
        "call void @__clc_suspend()",
        "%next = add i32 %k, 1",
    )
    end = f"%more = icmp ult i32 %next, {bound}", "br i1 %more, label %loop, label %done", "done:"
    assert unison.common_phis(Flow(code("%loaded = load i32, ptr %p", "br label %loop", *loop, *end))) == common


def test_an_index_that_a_short_branch_mirrors_keeps_its_stride():
    branch = "%edge = icmp slt i32 %local.x, %n", "br i1 %edge, label %mirror, label %join"
    mirror = "mirror:", "%back = sub i32 %n, %local.x", "br label %join"
    before = code(*branch, *mirror, "join:", "%i = phi i32 [ %back, %mirror ], [ %local.x, %start ]")
    flows = Flow(before), Flow(choices.without_short_branches(before))
    assert [Strides(each, 16, {}).stride(Value(I32, "%i")) for each in flows] == [None, 1]


def counted_loop(*body, phis=()):
    head = "br label %loop", "loop:", "%k = phi i32 [ 0, %start ], [ %next, %loop ]"
    end = "%next = add i32 %k, 1", "%more = icmp ult i32 %next, %n", "br i1 %more, label %loop, label %done", "done:"
    return *head, *phis, *body, *end


@pytest.mark.parametrize(("written", "block"), [("ptr %own", "start"), ("ptr addrspace(3) %tile", "loop")])
def test_a_load_leaves_a_loop_that_cannot_change_what_it_reads(written, block):
    load = "%at = getelementptr i32, ptr addrspace(3) %tile, i32 %local.x", "%v = load i32, ptr addrspace(3) %at"
    flow = Flow(code("%own = alloca i32, align 4", *counted_loop(*load, f"store i32 %v, {written}")))
    hoisting.hoist_loads(flow)
    assert [label for label, steps in flow.code.items() for each in steps if each.op == "load"] == [block]


@pytest.mark.parametrize(("sums", "parts"), [(8, [8]), (20, [8, 8, 4])])
def test_a_loop_runs_once_for_each_eight_of_its_many_sums(sums, parts):
    phis = [f"%s{at} = phi float [ 0.0, %start ], [ %t{at}, %loop ]" for at in range(sums)]
    body = "%v = load float, ptr %p", *(f"%t{at} = fadd float %s{at}, %v" for at in range(sums))
    kept = [f"%r{at} = phi float [ %t{at}, %loop ]" for at in range(sums)]
    whole = code(*counted_loop(*body, phis=phis), *kept, *(f"store float %r{at}, ptr %p" for at in range(sums)))
    flow = Flow(steps.without_unused(fission.split_loops(whole, 64)))
    assert [sum(each.op == "fadd" for each in flow.code[header]) for header in flow.headers] == parts


def test_a_kernel_that_only_does_atomics_in_many_places_is_estimated_not_to_gain():
    lines = "%own = getelementptr i32, ptr %p, i32 %local.x", "%old = atomicrmw add ptr %own, i32 %n monotonic"
    assert plan(item(*lines))[0].lanes_needed(Form(16)) > 16
