"""Branches, calls, barriers, the mode register, and what only concerns timing."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from clcbuild_emulator.amdgcn.context import EXEC, JUMP_TARGET, MODE, SCC, VCC, Context
from clcbuild_emulator.amdgcn.decoding import LITERAL, Instruction
from clcbuild_emulator.amdgcn.names import canonical

#: Instructions finish in order here, and memory has no caches.
_WITHOUT_EFFECT = re.compile(
    r"[sv]_nop|s_wait(?!_event)\w+|s_clause|s_delay_alu|s_setprio|s_code_end|s_set_inst_prefetch_distance|s_version"
    r"|s_prefetch\w+|s_[id]cache_inv\w*|s_gl1_inv|buffer_(?:wbinvl1\w*|gl[01]_inv|wbl2|invl2|inv)|inv|wb|wbinv"
)
_MODE_REGISTER, _FLAT_SCRATCH_REGISTERS = 1, (20, 21)
_DEALLOCATE_VGPRS = 3
_RETURN_ADDRESS = 30
_ROUNDING_BITS, _DENORMAL_BITS = 0x0F, 0xF0
_WORK_GROUP_BARRIER = 193  # The constant -1.


def _target(instruction: Instruction) -> int:
    return instruction.next + 4 * instruction.signed("immediate", 16)


def direct_targets(code: Sequence[Instruction]) -> Iterator[int]:
    return (_target(each) for each in code if each.name.startswith(("s_branch", "s_cbranch", "s_call")))


def indirect_targets(code: Sequence[Instruction]) -> Iterator[int]:
    """Where calls return to, and the addresses that are made from the program counter, as a long branch's is."""
    counters: dict[int, int] = {}
    for each in code:
        if each.name in ("s_swappc_b64", "s_call_b64"):
            yield each.next
        elif each.name == "s_getpc_b64":
            counters[each["dst"]] = each.next
        elif each["src1"] == LITERAL and each["src0"] in counters and canonical(each.name) == "s_add_u32":
            yield counters.pop(each["src0"]) + each.literal & 0xFFFFFFFF


def _register_field(instruction: Instruction) -> tuple[int, int, int]:
    """The hardware register of `s_getreg` or `s_setreg`, where the field starts, and its width."""
    bits = instruction["immediate"]
    return bits & 63, bits >> 6 & 31, (bits >> 11) + 1


def _mode_bits_written(instruction: Instruction) -> int:
    if instruction.name.startswith("s_setreg"):
        register, start, width = _register_field(instruction)
        return (1 << width) - 1 << start if register == _MODE_REGISTER else 0
    return {"s_round_mode": _ROUNDING_BITS, "s_denorm_mode": _DENORMAL_BITS}.get(instruction.name, 0)


def note_modes(context: Context, code: Sequence[Instruction], initial: Sequence[int]) -> None:
    """Most code never leaves IEEE 754's default mode, and is spared the tests."""
    changed = 0
    for bits in (*(mode ^ _DENORMAL_BITS for mode in initial), *map(_mode_bits_written, code)):
        changed |= bits
    context.flushes, context.rounds = bool(changed & _DENORMAL_BITS), bool(changed & _ROUNDING_BITS)


def translate(context: Context, instruction: Instruction, name: str) -> bool:
    """Returns whether it is one of these."""
    program, immediate = context.program, instruction["immediate"]
    match name:
        case "s_endpgm":
            program.end()
        case "s_trap":
            program.fail("a trap")
        case "s_branch":
            program.jump(context.label(_target(instruction)))
        case "s_cbranch_scc0" | "s_cbranch_scc1":
            program.call("note_branch", SCC, program.sites.here())
            program.branch(SCC, context.label(_target(instruction)), if_zero=name.endswith("0"))
        case "s_cbranch_vccz" | "s_cbranch_vccnz" | "s_cbranch_execz" | "s_cbranch_execnz":
            mask = VCC if "vcc" in name else EXEC
            mask = context.computed("or_b32", mask, mask + 1, scalar=True) if context.wave_size == 64 else mask
            if "vcc" in name:
                program.call("note_branch", mask, program.sites.here())
            program.branch(mask, context.label(_target(instruction)), if_zero=not name.endswith("nz"))
        case "s_getpc_b64" | "s_setpc_b64" | "s_swappc_b64" | "s_call_b64":
            _transfer(context, instruction, name)
        case "s_barrier":
            program.barrier()
        case "s_barrier_signal" if instruction["src0"] == _WORK_GROUP_BARRIER:
            program.arrive_at_barrier()
        case "s_barrier_wait" if immediate == 0xFFFF:
            program.call("wait_at_barrier")
            program.pause()
        case "s_sleep":
            program.call("yield")
            program.pause()
        case "s_sendmsg" if context.major >= 11 and immediate == _DEALLOCATE_VGPRS:
            pass
        case "s_sendmsg" | "s_sendmsg_rtn_b32" | "s_sethalt":  # On gfx11 they follow each trap.
            program.fail(f"'{name}', which needs the host or a debugger")
        case "s_round_mode" | "s_denorm_mode":
            _set_mode(context, program.constant(immediate), 4 * (name == "s_denorm_mode"), 4)
        case "s_setreg_b32" | "s_setreg_imm32_b32" | "s_getreg_b32":
            _hardware_register(context, instruction, name)
        case "s_set_gpr_idx_on" | "s_set_gpr_idx_idx":
            index = context.source(instruction["src0"])
            program.first("insert_b32", context.m0, context.m0, index, program.constant(0), program.constant(255))
            context.indexed_operands = instruction["src1"] or context.indexed_operands
        case "s_set_gpr_idx_off":
            context.indexed_operands = 0
        case _:
            return _WITHOUT_EFFECT.fullmatch(name) is not None
    return True


def _transfer(context: Context, instruction: Instruction, name: str) -> None:
    program = context.program
    if name in ("s_swappc_b64", "s_call_b64"):
        program.enter_call()
    elif name == "s_setpc_b64" and instruction["src0"] == _RETURN_ADDRESS:
        program.call("leave_call")
    if name in ("s_setpc_b64", "s_swappc_b64"):
        program.first("mov_b32", JUMP_TARGET, context.source(instruction["src0"]))
    if name != "s_setpc_b64":
        program.first("mov_b64", instruction["dst"], program.constant(context.base + instruction.next, 2))
    if name != "s_getpc_b64":
        program.jump(context.label(_target(instruction)) if name == "s_call_b64" else context.indirect_jump)


def _hardware_register(context: Context, instruction: Instruction, name: str) -> None:
    program, (register, start, width) = context.program, _register_field(instruction)
    if register in _FLAT_SCRATCH_REGISTERS and name != "s_getreg_b32":
        return
    if register != _MODE_REGISTER or start + width > 8:
        raise context.lacking(f"hwreg({register}, {start}, {width})")
    if name == "s_getreg_b32":
        program.first("extract_u32", instruction["dst"], MODE, program.constant(start), program.constant(width))
    else:
        _set_mode(context, context.source(LITERAL if "imm32" in name else instruction["dst"]), start, width)


def _set_mode(context: Context, value: int, start: int, width: int) -> None:
    constant = context.program.constant
    context.program.first("insert_b32", MODE, MODE, value, constant(start), constant((1 << width) - 1 << start))
