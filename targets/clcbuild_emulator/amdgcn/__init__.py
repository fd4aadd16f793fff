"""The machine code of AMD's GCN, CDNA and RDNA GPUs, read from the code objects that HIP loads."""

from __future__ import annotations

from collections.abc import Sequence

from clcbuild.elf import Elf
from clcbuild.target import Origin
from clcbuild_amdgcn.metadata import described_kernels
from clcbuild_emulator.amdgcn import control, loading, memory, packed, scalar, vector
from clcbuild_emulator.amdgcn.context import JUMP_TARGET, Context
from clcbuild_emulator.amdgcn.decoding import Instruction, decode
from clcbuild_emulator.amdgcn.encodings import generation_of
from clcbuild_emulator.amdgcn.names import canonical
from clcbuild_emulator.line_tables import LineTable
from clcbuild_emulator.program import Program

_FUNCTION = 2
#: No generation's scratch instructions have less room for a constant offset.
_LEAST_OFFSET_LIMIT = 2048


def functions(elf: Elf, processor: str) -> dict[int, list[Instruction]]:
    """The instructions of each, by its address."""
    found = {}
    for symbol in (each for each in elf.symbols if each.type == _FUNCTION):
        section = elf.sections[symbol.section]
        start = symbol.value - section.address
        found[symbol.value] = list(
            decode(section.content[start : start + symbol.size], symbol.value, generation_of(processor))
        )
    return found


def translate(binary: Origin, arch: str, program: Program) -> None:
    elf = Elf(binary.content)
    image, addresses = loading.place(elf, program), {symbol.name: symbol.value for symbol in elf.symbols}
    kernels = [
        (each, loading.Descriptor.read(image.content, addresses[each[".symbol"]]))
        for each in described_kernels(binary.content)
    ]
    if not kernels:
        return
    bodies = functions(elf, arch)
    code = [instruction for body in bodies.values() for instruction in body]
    context = Context(program, arch, kernels[0][1].wave_size, image.address, indirect_jump=program.label())
    control.note_modes(context, code, [descriptor.mode for _, descriptor in kernels])
    starts = {each.address for each in code}
    indirect = {*bodies, *starts.intersection(control.indirect_targets(code))}
    direct = {target for body in bodies.values() for target in control.direct_targets(body)}
    context.labels = {address: program.label() for address in sorted(indirect | direct)}

    context.has_large_frames = any(descriptor.private_bytes >= _LEAST_OFFSET_LIMIT for _, descriptor in kernels)
    lines, names = LineTable(elf), {symbol.value: symbol.name for symbol in elf.symbols if symbol.type == _FUNCTION}
    vgprs = {}
    for address, body in bodies.items():
        program.sites.start_function(names[address])
        vgprs[address] = _translate_function(context, address, body, lines)
    program.sites.position = None
    # A branch may lead to the end of a function, where its source says that nothing can come.
    for address in direct - starts - bodies.keys():
        program.place(context.label(address))
    program.fail("a jump to where there is no code")
    program.place(context.indirect_jump)
    program.switch(JUMP_TARGET, {address: context.label(address) for address in sorted(indirect)})
    program.fail("a jump to where there is no code")

    entries = {descriptor.entry for _, descriptor in kernels}
    in_callees = max((count for address, count in vgprs.items() if address not in entries), default=0)
    for metadata, descriptor in kernels:
        used = max(vgprs[descriptor.entry], in_callees)
        program.kernels[metadata[".name"]] = loading.kernel(context, descriptor, metadata, used)._replace(
            **program.sites.of_kernel(metadata[".name"], program.sites.in_symbols(elf, image.address))
        )


def _translate_function(context: Context, address: int, body: Sequence[Instruction], lines: LineTable) -> int:
    """Returns how many vector registers it names."""
    context.vgprs, sites = 0, context.program.sites
    context.spills = {each["dst"] for each in body if each.name == "v_writelane_b32"}
    context.program.place(context.label(address))
    for instruction in body:
        if instruction.address != address and instruction.address in context.labels:
            context.program.place(context.label(instruction.address))
            sites.start_block()
        sites.position = lines.at(instruction.address)
        context.start(instruction)
        _translate_instruction(context, instruction, canonical(instruction.name))
    context.program.fail("code that the compiler took to be unreachable")
    return context.vgprs


def _translate_instruction(context: Context, instruction: Instruction, name: str) -> None:
    encoding = instruction.encoding
    if encoding == "vopd":
        vector.translate_dual(context, instruction)
    elif control.translate(context, instruction, name):
        pass
    elif encoding == "vop3p" or name.startswith("v_pk_"):
        packed.translate(context, instruction, name)
    elif encoding.startswith("vop"):
        vector.translate(context, instruction, name)
    elif encoding.startswith("sop"):
        scalar.translate(context, instruction, name)
    else:
        memory.translate(context, instruction, name)
