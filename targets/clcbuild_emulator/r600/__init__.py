"""The machine code of AMD's Evergreen and Cayman GPUs, loaded as Mesa did it. docs/reference/r600.md has the layout."""

from __future__ import annotations

import struct

from clcbuild.elf import Elf
from clcbuild.target import Origin
from clcbuild_emulator.emulator_launch import Kernel
from clcbuild_emulator.emulator_records import PARAMETERS, hardware
from clcbuild_emulator.line_tables import LineTable
from clcbuild_emulator.program import Program
from clcbuild_emulator.r600.control import Translator
from clcbuild_r600.layout import argument_offsets, argument_size


def translate(binary: Origin, arch: str, program: Program) -> None:
    elf = Elf(binary.content)
    text, config = elf.section(".text"), elf.section(".AMDGPU.config")
    if text is None or config is None:
        return
    code = program.segment(text.size, writable=False)
    code.content[:] = text.content
    buffers = {1: 0, 2: code.address, 3: PARAMETERS}
    words = memoryview(text.content[: text.size & ~7]).cast("Q")
    lines, limits = LineTable(elf), hardware(arch)
    signatures = {signature.name: signature for signature in binary.signatures}
    symbols = sorted((each for each in elf.symbols if each.binding == 1), key=lambda each: each.value)
    for symbol, (_, resources, _, _, _, local_words) in zip(
        symbols, struct.iter_unpack("<6I", config.content), strict=True
    ):
        program.sites.start_function(symbol.name)
        translator = Translator(program, arch, words, symbol.value // 8, buffers, lines)
        entry, rows = translator.translate(resources & 0xFF, resources >> 8 & 0xFF)
        signature = signatures[symbol.name]
        offsets, end = argument_offsets(signature)
        places = list(zip(offsets, map(argument_size, signature.parameters), strict=True))
        sizes = (0, "<3I", "group_count"), (12, "<3I", "global_size"), (24, "<3I", "local_size")
        program.kernels[symbol.name] = Kernel(
            entry,
            rows,
            limits.wave_size,
            places,
            parameter_bytes=end + 16,
            local_bytes=4 * local_words,
            local_limit=limits.local_bytes,
            private_bytes=0,
            most_items=limits.most_items,
            required_local_size=signature.required_local_size,
            implicit=(*sizes, (end, "<I", "dimensions"), (end + 4, "<3I", "offset")),
            address_bits=32,
            local_pointers=True,
            **program.sites.of_kernel(symbol.name, program.sites.in_symbols(elf, code.address)),
        )
