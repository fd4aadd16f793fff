"""The vector unit's instructions, apart from the packed ones."""

from __future__ import annotations

import re

from clcbuild_emulator.amdgcn import operations
from clcbuild_emulator.amdgcn.context import EXEC, FIRST_AGPR, LANE, VCC, VECTOR, Context
from clcbuild_emulator.amdgcn.decoding import LITERAL, Instruction
from clcbuild_emulator.amdgcn.names import canonical
from clcbuild_emulator.amdgcn.operands import Operands

_WITH_CARRY = re.compile(r"v_(add|sub)(rev)?_co(_ci)?_u32")
#: The second result of each, which is a bit for each lane.
_FLAGS = {
    "v_mad_u64_u32": "carry_of_mad_u64",
    "v_mad_i64_i32": "carry_of_mad_i64",
    "v_div_scale_f32": "v_div_scale_f32_flag",
    "v_div_scale_f64": "v_div_scale_f64_flag",
}
_SATURATE = {"half": "saturate_f16", "float": "saturate_f32", "double": "saturate_f64"}
_SOURCE_0, _DESTINATION = 1, 8  # In the mask of `s_set_gpr_idx_on`.


def translate(context: Context, instruction: Instruction, name: str) -> None:
    if name.startswith("v_bitop3"):  # Its truth table is where others have their modifiers.
        instruction["table"] = instruction.pop("neg") | instruction.pop("abs") << 3 | instruction.pop("omod") << 6
    if instruction["omod"] and not (instruction.encoding == "vopc" and instruction.extension == "sdwa"):
        raise context.lacking("with an output modifier")
    if _move(context, instruction, name):
        return
    operands = Operands(context, instruction)
    if carry := _WITH_CARRY.fullmatch(name):
        _with_carry(context, instruction, operands, carry)
    else:
        _compute(context, instruction, operands, name)
    if instruction.extension == "dpp":
        context.wrote(EXEC)


def clamped(context: Context, name: str) -> operations.Operation:
    """An integer instruction with the `clamp` bit, which saturates."""
    function = f"{name.replace('subrev', 'sub')}_clamp"
    if function not in context.program.functions:
        raise context.lacking("clamp")
    return operations.find(context, name)._replace(function=function)


def _compute(context: Context, instruction: Instruction, operands: Operands, name: str) -> None:
    program, operation = context.program, operations.find(context, name)
    kind, compares = program.functions[operation.function].result, name.startswith("v_cmp")
    if instruction["clamp"] and kind not in _SATURATE and not compares:
        operation = clamped(context, name)
    kinds = dict(zip(operation.operands, program.functions[operation.function].operands, strict=True))
    if name.startswith("v_s_"):
        _scalar_transcendental(context, instruction, operation, kind)
        return
    values = {each: operands.source(int(each), kinds[each]) for each in sorted(kinds) if each.isdecimal()}
    values |= {"d": operands.old_result(kind)} if "d" in kinds else {}
    values |= {"k": context.source(LITERAL, kinds["k"])} if "k" in kinds else {}
    values |= {"m": operands.mask()} if "m" in kinds else {}
    values |= {"t": program.constant(instruction["table"])} if "t" in kinds else {}
    if compares:
        operations.apply(context, operation, votes := context.temporary(), values)
        narrows = name.startswith("v_cmpx")
        for mask in [operands.mask_result()] * (not narrows or context.major == 9) + [EXEC] * narrows:
            context.write_mask(mask, votes)
        return
    wanted = name in _FLAGS and operands.mask_result() != context.null
    flags = context.computed(_FLAGS[name], *values.values()) if wanted else None
    operations.apply(context, operation, result := operands.result(kind), values)
    if instruction["clamp"] and kind in _SATURATE:
        program.lanes(_SATURATE[kind], result, result)
    operands.write(result, kind)
    if flags is not None:
        context.write_mask(operands.mask_result(), flags)


def _scalar_transcendental(
    context: Context, instruction: Instruction, operation: operations.Operation, kind: str
) -> None:
    """It has a vector instruction's encoding, scalar registers, and no regard for EXEC."""
    program, sign = context.program, 1 << (15 if kind == "half" else 31)
    masks = program.constant(~(sign * (instruction["abs"] & 1))), program.constant(sign * (instruction["neg"] & 1))
    source = context.computed("change_sign_b32", context.source(instruction["src0"], kind), *masks, scalar=True)
    operations.apply(context, operation, instruction["dst"], {"0": source}, scalar=True)
    if instruction["clamp"]:
        program.first(_SATURATE[kind], instruction["dst"], instruction["dst"])


def _with_carry(context: Context, instruction: Instruction, operands: Operands, parts: re.Match[str]) -> None:
    program, (verb, reverses, takes_carry) = context.program, parts.groups()
    values = [operands.source(index, "uint") for index in (0, 1)][:: -1 if reverses else 1]
    values.append(context.computed("bit_of_lane", operands.mask(), LANE) if takes_carry else program.constant(0))
    function = "s_addc_u32" if verb == "add" else "s_subb_u32"
    carries = context.computed(f"{function}_scc", *values)
    program.lanes(function, result := operands.result("uint"), *values)
    if instruction["clamp"]:
        program.lanes("select_b32", result, program.constant(-(verb == "add")), result, carries)
    operands.write(result, "uint")
    context.write_mask(operands.mask_result(), carries)


def _move(context: Context, instruction: Instruction, name: str) -> bool:
    """Those that move values between lanes or registers. Returns whether it is one."""
    program, dst, source = context.program, instruction["dst"], context.source
    first, second, third = (instruction[f"src{index}"] for index in range(3))
    if context.indexed_operands:
        if name != "v_mov_b32" or context.indexed_operands not in (_SOURCE_0, _DESTINATION):
            raise context.lacking("with indexed registers")
        indexes_result = context.indexed_operands == _DESTINATION
        program.call("move_indexed", context.vgpr(dst), source(first), context.m0, 255, indexes_result, 1, False)
        return True
    match name:
        case "v_readfirstlane_b32":
            program.call("read_first_lane", dst, source(first))
            context.wrote(dst)
        case "v_readlane_b32":
            site = 0 if first - VECTOR in context.spills else program.sites.here("shuffle")
            program.call("read_lane", dst, source(first), source(second), site)
            context.wrote(dst)
        case "v_writelane_b32":
            program.call("write_lane", context.vgpr(dst), source(first), source(second))
        case "v_movrels_b32" | "v_movreld_b32":
            indexes_result = name == "v_movreld_b32"
            program.call("move_indexed", context.vgpr(dst), source(first), context.m0, 0x3FF, indexes_result, 1, False)
        case "v_swap_b32":
            kept = context.computed("mov_b32", context.vgpr(dst))
            program.lanes("mov_b32", context.vgpr(dst), source(first))
            program.lanes("mov_b32", source(first), kept)
        case "v_swap_b16":
            _swap_halves(context, dst, first - VECTOR)
        case "v_permlane16_b32" | "v_permlanex16_b32":
            rows = context.vgpr(dst), source(first), source(second), source(third)
            program.call(
                "permute_rows", *rows, 16 * ("x" in name), instruction["op_sel"] & 1, instruction["op_sel"] >> 1 & 1
            )
        case "v_permlane64_b32":
            program.call("swap_wave_halves", context.vgpr(dst), source(first))
        case "v_accvgpr_mov_b32" | "v_accvgpr_read_b32" | "v_accvgpr_write_b32":
            result = context.vgpr(dst + FIRST_AGPR * ("read" not in name))
            program.lanes("mov_b32", result, source(first + FIRST_AGPR * ("write" not in name)))
        case _:
            return False
    return True


def _swap_halves(context: Context, *numbers: int) -> None:
    constant = context.program.constant
    places = [(context.vgpr(number % 128), 16 * (number // 128)) for number in numbers]
    values = [context.computed("shr_u32", row, constant(start)) for row, start in places]
    for (row, start), value in zip(places, reversed(values), strict=True):
        context.program.lanes("insert_b32", row, row, value, constant(start), constant(0xFFFF << start))


def translate_dual(context: Context, instruction: Instruction) -> None:
    """Both operations read before either writes."""
    program, x_dst = context.program, instruction["dst"]
    y_dst = instruction["y_dst"] << 1 | x_dst & 1 ^ 1
    x_result = context.temporary()
    for name, prefix, dst, result in ((instruction.x_name, "", x_dst, x_result), (instruction.name, "y_", y_dst, None)):
        operation = operations.find(context, canonical(f"v_{name}"))
        numbers = {"0": instruction[f"{prefix}src0"], "1": instruction[f"{prefix}vsrc1"] + VECTOR, "k": LITERAL}
        numbers["d"] = dst + VECTOR
        values = {each: context.source(numbers[each]) for each in operation.operands if each in numbers}
        operations.apply(context, operation, result or context.vgpr(dst), values | {"m": VCC})
    program.lanes("mov_b32", context.vgpr(x_dst), x_result)
