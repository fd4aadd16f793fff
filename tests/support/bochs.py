"""Runs x86-64 code on Bochs, an emulator that has AVX-512. `pip install bochscpu-python==0.3.1` gives it."""

import ctypes
import mmap
import os
import re
import struct

import pytest

_PAGE, _LARGE_PAGE = 1 << 12, 1 << 21
_STACK_BYTES = 8 << 20
_PRESENT_AND_WRITABLE, _IS_LARGE = 3, 1 << 7
_HALT = b"\xf4"
_OUTSIDE, _EXCEPTION, _BROKEN = 1, 2, 3


def _state(bochscpu, tables):
    """In 64-bit mode, with all vector registers on and floating-point exceptions masked."""
    state, code = bochscpu.State(), bochscpu.Segment()
    bochscpu.cpu.set_long_mode(state)
    state.cr4 |= 1 << 9 | 1 << 10 | 1 << 18
    state.cr3, state.xcr0, state.mxcsr, state.mxcsr_mask, state.rflags = tables, 0xE7, 0x1F80, 0xFFFF, 2
    code.present, code.selector, code.limit, code.attr = True, 0x10, 0xFFFF_FFFF, 0x209B
    data = bochscpu.Segment()
    data.present, data.selector, data.limit, data.attr = True, 0x18, 0xFFFF_FFFF, 0xC093
    state.cs, state.ss, state.ds, state.es = code, data, data, data
    return state


def detours(listing, assemble):
    """For the gathers in a disassembly whose index is in register 16 or above, which Bochs wrongly rejects.

    Gives the address and size of each, with code that does the same while that register is swapped with a low one.
    """
    gather = r"(\w+):((?: \w\w)+)\s+(vp?gather\w+\s+[^,]*,%[xyz]mm)(1[6-9]|[23]\d)\b(.*%[xyz]mm(\d+).*)"
    found, texts = re.findall(gather, listing), []
    for _, _, head, index, tail, target in found:
        low = int(target == "0")
        swap = "".join(f"vpxord %zmm{a}, %zmm{b}, %zmm{b}\n" for a, b in [(low, index), (index, low), (low, index)])
        texts.append(f"{swap}{head}{low}{tail}\n{swap}")
    each = assemble("".join(texts))
    return [(int(at, 16), len(old.split()), b"".join(each[7 * n : 7 * n + 7])) for n, (at, old, *_) in enumerate(found)]


def call(content, base, size):
    """What foreign_launcher.c does: `size` bytes at `base` start as `content`, whose first five words are a call."""
    bochscpu = pytest.importorskip("bochscpu")
    for part in ("cpu", "memory"):
        pytest.importorskip(f"bochscpu.{part}")
    # Past the memory come the stack, three page tables that map the first GiB to itself, and the way out.
    tables = size + _STACK_BYTES
    end, memory = tables + 3 * _PAGE, mmap.mmap(-1, tables + 4 * _PAGE)
    memory[: len(content)], memory[end : end + 1] = content, _HALT
    for table in (tables, tables + _PAGE):
        struct.pack_into("<Q", memory, table, base + table + _PAGE | _PRESENT_AND_WRITABLE)
    pages = (number * _LARGE_PAGE | _IS_LARGE | _PRESENT_AND_WRITABLE for number in range(512))
    struct.pack_into("<512Q", memory, tables + 2 * _PAGE, *pages)
    struct.pack_into("<Q", memory, tables - 8, base + end)
    if not (child := os.fork()):  # A process can have only one session.
        try:
            _run(bochscpu, memory, base, tables)
        finally:
            os._exit(_BROKEN)
    if status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
        reasons = {_OUTSIDE: "an access outside its memory", _EXCEPTION: "an exception"}
        raise RuntimeError(f"Bochs stopped at {reasons.get(status, 'a failure of its own')}")
    return memory[: len(content)]


def _run(bochscpu, memory, base, tables):
    state, session, hook = _state(bochscpu, base + tables), bochscpu.Session(), bochscpu.Hook()
    state.rip, state.rdi, state.rsi, state.rdx, state.rcx = struct.unpack_from("<5Q", memory)
    state.rsp, start = base + tables - 8, ctypes.addressof(ctypes.c_char.from_buffer(memory))

    def map_page(address):
        if not 0 <= (offset := address - address % _PAGE - base) < len(memory):
            os._exit(_OUTSIDE)
        bochscpu.memory.page_insert(base + offset, start + offset)

    session.missing_page_handler, session.cpu.state = map_page, state
    hook.hlt, hook.exception = lambda *_: os._exit(0), lambda *_: os._exit(_EXCEPTION)
    session.run([hook])
