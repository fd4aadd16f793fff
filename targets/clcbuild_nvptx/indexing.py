"""Shapes index arithmetic for a GPU whose registers have 32 bits.

There `array[i]` is one widening multiply-add if `i` is an `int`, a constant displacement is free, and any other
64-bit operation takes two instructions and two registers.
"""

from dataclasses import replace

from clcbuild.ir import I32, I64, Builder, Function, Instruction, Module, Value

_DEEPEST_SUM = 6


def prepare(module: Module) -> None:
    """Rewrites unoptimised IR. The back end needs its own data layout back."""
    # While i64 is a native type, the optimiser does in 64 bits whatever started as a `size_t`.
    module.layout = ["n16:32" if part == "n16:32:64" else part for part in module.layout]
    for function in list(module.functions.values()):
        module.add(_separate_counters(function))


def narrow(module: Module) -> None:
    """Rewrites optimised IR."""
    module.rewrite(_undo_shifts, "ashr exact")
    for function in list(module.functions.values()):
        module.add(_hide_strides(function))


def _counters(function: Function) -> dict[Value, list[Instruction]]:
    """Each `int` that a loop adds to or subtracts from, with the instructions that do so."""
    found: dict[Value, list[Instruction]] = {}
    for phi in (each for each in function.find("phi") if each.type == I32):
        for step in map(function.definition, phi.operands):
            if step and step.op in ("add", "sub") and phi.result in step.operands:
                found.setdefault(phi.result, []).append(step)
    return found


def _separate_counters(function: Function) -> Function:
    """In a loop over `k`, makes `array[row + k]` into `(array + row)[k]`, so that a pointer can step through it.

    That needs the promise that an `int` sum does not overflow, which the optimiser drops when it reorders the terms.
    """
    varying = {
        counter
        for counter, steps in _counters(function).items()
        if any("nsw" in step.flags and step.operands[0] == counter for step in steps)
    }
    if not varying:
        return function
    sums = {}
    for each in function.find("add nsw", "sub nsw"):
        if not varying.isdisjoint(each.operands):
            varying.add(each.result)
            sums[each.result] = each
    indices = {index for each in function.find("getelementptr") if each.type.space == 1 for index in each.operands}

    def widen(value: Value, depth: int, builder: Builder) -> Value:
        if value in sums and depth < _DEEPEST_SUM:
            return builder.op(f"{sums[value].op} nsw", *(widen(x, depth + 1, builder) for x in sums[value].operands))
        return builder.cast("sext", value, I64)

    def extend(old: Instruction, builder: Builder) -> Value | None:
        return widen(old.operands[0], 0, builder) if old.result in indices and old.operands[0] in sums else None

    return function.rewrite(extend, "sext")


def _undo_shifts(lowered: Instruction, builder: Builder) -> Value | None:
    """The optimiser extends the sign of `(int)get_global_id(0)` with two 64-bit shifts."""
    match builder.function.definition(lowered.operands[0]), lowered.operands[1].integer:
        case Instruction("shl", (source, Value(integer=32)), "i64"), int(count) if 20 <= count <= 32:
            index = builder.cast("sext", opaque(builder.cast("trunc", source, I32), builder), I64)
            return builder.op("shl nsw", index, 32 - count)
    return None


def _hide_strides(function: Function) -> Function:
    """After `i += stride`, the index is cheaper than the pointer and 64-bit stride that LLVM gives each array."""
    strided = {
        counter
        for counter, steps in _counters(function).items()
        if any(step.op == "add" and all(each.is_local for each in step.operands) for step in steps)
    }

    def extend(old: Instruction, builder: Builder) -> Instruction | None:
        if old.type == I64 and old.operands[0] in strided:
            return replace(old, operands=(opaque(old.operands[0], builder),))
        return None

    return function.rewrite(extend, "sext", "zext") if strided else function


def opaque(value: Value, builder: Builder) -> Value:
    """A move, which ptxas removes and LLVM's back end does not see through."""
    return builder.call("llvm.nvvm.move.i32", I32, value)
