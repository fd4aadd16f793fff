"""Workarounds in integer arithmetic. The table in this package's `__init__` has the fault behind each."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from clcbuild import ir
from clcbuild.ir import Builder, Function, Instruction, Module, Value
from clcbuild_amdgcn.workarounds.hiding import COPY, hidden, hide_operands, hide_results, size

if TYPE_CHECKING:
    from clcbuild.llvm import Machine

_SIGN_FILLERS = ("ashr", "sext", "sdiv")
#: What the search for a byte's source looks through, or what may become that.
_BYTE_MOVERS = ("and", "or", "shl", "lshr", "trunc", "zext", "sext", "bitcast", "freeze", "@llvm.fsh*", "@llvm.bswap*")
_LANE_MOVERS = ("insertelement", "extractelement", "shufflevector")
#: Their results have no bit set that is not set in an operand.
_KEEP_ZEROS = ("or", "zext", "shl", "lshr", "bitcast", "freeze", *_LANE_MOVERS)


def _of_32_bits(value: Value, extension: str, b: Builder) -> Value:
    """A 64-bit value whose low half is unknown. If it was known to extend 32 bits in that way, it still is."""
    source = b.function.definition(value)
    if source and source.op in ("zext", "sext") and source.operands[0].type.scalar.bits == 32:
        return b.like(source, hidden(source.operands[0], b))
    zero = b.cast(extension, hidden(ir.constant(ir.I32, 0), b), value.type.scalar)
    return b.op("xor", value, b.splat(zero, value.type.lanes) if value.type.lanes else zero)


def hide_narrow_dividends(module: Module, machine: Machine) -> None:
    def visit(old: Instruction, b: Builder) -> Instruction | None:
        dividend, divisor = old.operands
        bits, number = old.type.scalar.bits, divisor.integer
        # These become products or shifts. In 16 bits the estimate is right, but for the top bit of a signed quotient.
        if (number is not None and (bits <= 32 or abs(number).bit_count() == 1)) or (bits <= 16 and old.op != "sdiv"):
            return None
        extension = "sext" if old.op in ("sdiv", "srem") else "zext"
        dividend = hidden(dividend, b) if bits <= 32 else _of_32_bits(dividend, extension, b)
        return replace(old, operands=(dividend, divisor))

    module.rewrite(visit, *ir.DIVISIONS)


def hide_narrow_factors(module: Module, machine: Machine) -> None:
    def visit(old: Instruction, b: Builder) -> Instruction | None:
        first, second = old.operands
        if old.type.scalar.bits <= 32 or not 0 <= (second.integer or 0) < 2**24:
            return None
        if any(_is_surely_wide(each, b.function) for each in old.operands):
            return None
        return replace(old, operands=(_of_32_bits(first, "zext", b), second))

    module.rewrite(visit, "mul")


def _is_surely_wide(value: Value, function: Function) -> bool:
    """Whether nothing can show it to be below 2^24. Most products are of such numbers, and stay as they are."""
    source = function.definition(value)
    if source and source.op in ("zext", "sext"):
        value, source = source.operands[0], function.definition(source.operands[0])
    if not value.is_local or value.type.scalar.bits < 32 or function.has("@llvm.assume"):
        return False
    if source is None:
        return not any(word.startswith("range") for each in function.parameters for word in each.attributes)
    return source.op in ("load", "extractvalue") and not source.attachment("range")


def _fills_with_sign(instruction: Instruction) -> bool:
    """Whether it may become an arithmetic shift by whole bytes, as the extension of a word's top byte does."""
    first, last = instruction.operands[0], instruction.operands[-1]
    if instruction.op == "sext":
        return first.type.scalar.bits in (8, 16)
    if instruction.op == "sdiv":
        return instruction.type.scalar.bits > 8 and (not last.is_local or bool(last.type.lanes))
    return instruction.type.scalar.bits > 8 and last.integer != instruction.type.scalar.bits - 1


def hide_moved_sign_bytes(module: Module, machine: Machine) -> None:
    moved = {}
    for function in module.functions.values():
        if any(map(_fills_with_sign, function.find(*_SIGN_FILLERS))):
            # One lane's factor or divisor may be a power of two.
            scalings = (each for each in function.find("mul", "udiv", "urem") if each.type.lanes)
            movers = (*function.find(*_BYTE_MOVERS, *_LANE_MOVERS), *scalings)
            moved[function.name] = {value for each in movers if size(each.type) > 8 for value in each.operands}
    hide_results(
        module, lambda old, function: _fills_with_sign(old) and old.result in moved[function.name], *_SIGN_FILLERS
    )


def hide_words_of_ones(module: Module, machine: Machine) -> None:
    def is_at_risk(value: Value, _: Instruction, function: Function) -> bool:
        return size(value.type) > 32 and _may_show_ones(value, function)

    hide_operands(module, is_at_risk, "or", "@llvm.vector.reduce.or.*")


def _may_show_ones(value: Value, function: Function) -> bool:
    """Whether some word of it may turn out to be the constant -1 only when it is split into registers."""
    pending, seen = [value], set()
    while pending:
        value = pending.pop()
        if not value.is_local:
            if any(map(_has_ones, value.elements or [value])):
                return True
        # Had a single word been a constant, the optimiser would have seen it.
        elif (value.type.lanes or size(value.type) > 32) and value not in seen:
            seen.add(value)
            source = function.definition(value)
            if source is None or source.op == "load" or source.callee == COPY:
                continue
            if source.op not in _KEEP_ZEROS and source.op != "and":
                return True
            pending += source.operands
    return False


def _has_ones(constant: Value) -> bool:
    if constant.is_undefined:
        return False
    bits = constant.type.bits
    return constant.integer is None or "1" * min(bits, 32) in f"{constant.integer % 2**bits:b}"


def hide_joined_words(module: Module, machine: Machine) -> None:
    def is_built(value: Value, function: Function) -> bool:
        source = function.definition(value)
        if source and source.op in ("bitcast", "freeze"):
            return is_built(source.operands[0], function)
        return source is not None and source.op in ("insertelement", "shufflevector", "and") and bool(source.type.lanes)

    def chosen(value: Value, old: Instruction, function: Function) -> bool:
        is_first = size(old.type) == 64 and value == old.operands[0]
        return is_first and all(is_built(each, function) for each in old.operands)

    hide_operands(module, chosen, "or")


def hide_sums_before_carries(module: Module, machine: Machine) -> None:
    def is_carry(value: Value, function: Function) -> bool:
        source = function.definition(value)
        return bool(source and source.op in ("zext", "sext") and source.operands[0].type.scalar == ir.I1)

    def chosen(value: Value, old: Instruction, function: Function) -> bool:
        if value.type.scalar != ir.I32 or not any(is_carry(each, function) for each in old.operands):
            return False
        source = function.definition(value)
        # A carry out is found by comparing the new sum with one of its terms, or with zero.
        compared = old.op == "call" or any(old.result in each.operands for each in function.find("icmp"))
        return bool(compared and source and source.op in ("add", "sub", "or", "xor"))

    if any(each.operands[0].type.scalar == ir.I1 for each in module.find("zext", "sext")):
        hide_operands(module, chosen, "add", "sub", "@llvm.uadd.*", "@llvm.usub.*")


def hide_terms_of_distances(module: Module, machine: Machine) -> None:
    def chosen(value: Value, old: Instruction, function: Function) -> bool:
        if value.type.scalar.bits <= 32:
            return False
        first, second = (function.definition(each) for each in old.operands[-2:])
        if first is None or second is None:
            return False
        if old.op == "sub":
            return first.callee.startswith("llvm.umax.") and value == first.result
        return {first.op, second.op} in ({"sub"}, {"add", "sub"}) and value == first.result

    hide_operands(module, chosen, "sub", "select")


def hide_counts(module: Module, machine: Machine) -> None:
    right = (32,) if machine.arch.cpu.startswith(("gfx6", "gfx7")) else (32, 64)
    hide_results(module, lambda old, _: old.type.scalar.bits not in right, "@llvm.ctlz.*", "@llvm.cttz.*")


def hide_masked_local_ids(module: Module, machine: Machine) -> None:
    def chosen(value: Value, old: Instruction, function: Function) -> bool:
        source = function.definition(value)
        is_id = source is not None and source.callee == "llvm.amdgcn.workitem.id.x"
        return is_id and all(each.is_local for each in old.operands)

    hide_operands(module, chosen, "and")


def hide_sign_masks(module: Module, machine: Machine) -> None:
    def chosen(value: Value, old: Instruction, function: Function) -> bool:
        if value.is_local or not value.type.lanes or value.type.scalar != ir.I32:
            return False
        mask = 2**31 - 1 if old.op == "and" else -(2**31)
        return any(each.integer == mask for each in value.elements or [value])

    hide_operands(module, chosen, "and", "or", "xor")


def hide_wide_constants(module: Module, machine: Machine) -> None:
    def chosen(value: Value, old: Instruction, function: Function) -> bool:
        if value.is_local or value.type.scalar.bits <= 64:
            return False
        return any(not -(2**63) <= (each.integer or 0) < 2**63 for each in value.elements or [value])

    hide_operands(module, chosen, "icmp")


def hide_regrouped_choices(module: Module, machine: Machine) -> None:
    def chosen(value: Value, old: Instruction, function: Function) -> bool:
        source = function.definition(value) if value.type.lanes not in (0, old.type.lanes) else None
        return source is not None and source.op == "select" and not any(each.is_local for each in source.operands[1:])

    hide_operands(module, chosen, "bitcast")


def widen_before_truncating(module: Module, machine: Machine) -> None:
    def visit(old: Instruction, b: Builder) -> Instruction | None:
        (value,) = old.operands
        if not value.type.lanes or old.type.scalar.bits in (1, 8) or value.type.scalar.bits >= 16:
            return None
        return replace(old, flags=(), operands=(hidden(b.cast("zext", value, value.type.of(ir.I32)), b),))

    module.rewrite(visit, "trunc")


def hide_bits_tested_twice(module: Module, machine: Machine) -> None:
    def is_shared_bit(old: Instruction, function: Function) -> bool:
        value, mask = old.operands
        lanes = () if mask.is_local else mask.elements or [mask]
        if not any(((each.integer or 0) % 2**old.type.scalar.bits).bit_count() == 1 for each in lanes):
            return False
        # Cutting the same value to a truth value is one more test of its lowest bit.
        cuts = (each for each in function.uses(value.text) if each.op == "trunc" and each.type.scalar == ir.I1)
        return len([*function.uses(old.name), *cuts]) > 1

    hide_results(module, is_shared_bit, "and")
    # A variable index is compared with the number of each lane.
    hide_operands(module, lambda value, old, _: value.is_local and value is old.operands[2], "insertelement")
