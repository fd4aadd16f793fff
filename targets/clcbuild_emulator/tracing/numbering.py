"""Writes a note for each instruction of an optimised module that can fault, and makes the note's number its line."""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterator, Mapping

from clcbuild import ir
from clcbuild.ir import Function, Instruction, Module, Value
from clcbuild.llvm import Machine
from clcbuild_emulator.notes import Frame, KernelNotes, Kind, Note, Notes, Reach
from clcbuild_emulator.tracing import neighbours, ordering, returns
from clcbuild_emulator.tracing.addresses import size_of
from clcbuild_emulator.tracing.lines import Lines, attached, record, without
from clcbuild_emulator.tracing.marks import ASKED_FOR, UNWRITTEN
from clcbuild_emulator.tracing.objects import Objects, as_symbol, source_name
from clcbuild_emulator.tracing.places import PRIVATE_NAME
from clcbuild_emulator.vocabulary import Space, Trait

_ACCESSES: dict[str, Kind] = {"load": "load", "store": "store", "atomicrmw": "atomic", "cmpxchg": "atomic"}
_INTRINSICS: dict[Kind, tuple[str, ...]] = {
    "copy": ("llvm.memcpy", "llvm.memmove", "llvm.memset"),
    "barrier": ("llvm.amdgcn.s.barrier", "llvm.nvvm.barrier", "llvm.r600.group.barrier"),
    "shuffle": ("llvm.amdgcn.readlane", "llvm.amdgcn.ds.bpermute", "llvm.amdgcn.ds.swizzle", "llvm.nvvm.shfl"),
    "other": ("llvm.trap", "llvm.debugtrap", "llvm.nvvm.vote", "llvm.nvvm.redux", "llvm.nvvm.bar.warp"),
}
_SELECTORS = (
    *_ACCESSES,
    "call asm",
    *ordering.SELECTORS,
    *(f"@{name}*" for names in _INTRINSICS.values() for name in names),
)
#: What may come between the read of a flag and the branch on it.
_TESTING = {*ir.COMPARISONS, *ir.CASTS, "and", "or", "xor", "lshr", "ashr", "select", "phi", "freeze", "extractelement"}
_WIDEST_WAVE = 64
#: From gfx10 on, the accesses after an `s_clause` all get the line of the first. That instruction is only a hint to the
#: wave's scheduler, and is added when all others have their registers and their order.
_NO_CLAUSES = '"amdgpu-hard-clause-length-limit"="1"'
_ANY_TYPE = record("DIBasicType", name='"char"', size=8)


class Numbering:
    """It changes `module`."""

    def __init__(self, module: Module, machine: Machine) -> None:
        self.module, self._lines = module, Lines(module)
        self.objects = Objects(module, machine, self._lines)
        # Several pieces may be linked into one binary, and each has other kernels.
        self._file_name = f"notes {min(self.objects.first_arguments, default='').encode().hex()}"
        self._file = self._lines.define(record("DIFile", filename=f'"{self._file_name}"', directory='""'))
        self._notes: list[Note] = []
        self._stretches = 0
        self._is_bundled = machine.arch.triple.startswith("r600")
        # What a function that is called may have done, or its caller before it.
        found = (ordering.orderings_of(each, 0) for each in module.find(*ordering.SELECTORS))
        self._unseen_orderings = functools.reduce(operator.or_, found, 0)
        for variable in module.variables.values():
            if "private" in variable.flags:  # It would have no symbol to be found by.
                module.add(variable.with_linkage("internal"))
        described = (each.attachments["dbg"] for each in self.objects.kernels if "dbg" in each.attachments)
        self._model = self._lines.fields(next(described, None))
        if self._model:  # The source may refuse debug information.
            for function in [self._numbered(each) for each in module.functions.values()]:
                module.add(function)

    def notes(self, offsets: Mapping[str, Mapping[int, int]]) -> Notes:
        kernels = {}
        for kernel in self.objects.kernels:
            subprogram = kernel.attachments.get("dbg")
            frames = (self._lines.frame(subprogram, self._lines.fields(subprogram)),) if subprogram else ()
            entry = Note("other", frames, Trait.COMMITS.value * (returns.COMMITS in kernel.attachments))
            first, variables = self.objects.first_arguments[kernel.name], self.objects.of_kernel(kernel.name)
            kernels[as_symbol(kernel.name)] = KernelNotes(
                entry, first, variables, offsets[kernel.name], self._unwritten(kernel)
            )
        return Notes(self._file_name, self._notes, kernels, self.objects.count)

    def _unwritten(self, kernel: Function) -> tuple[str, Frame] | None:
        if not (node := self.module.node(kernel.attachments.get(UNWRITTEN, ""))):
            return None
        symbol, file, line, column, function = (each.string or "" for each in node.items)
        return source_name(symbol), Frame(file, int(line), int(column), function)

    def _numbered(self, function: Function) -> Function:
        subprogram = function.attachments.get("dbg") or self._new_subprogram(function)
        scope = self._lines.define(record("DILexicalBlockFile", scope=subprogram, file=self._file, discriminator=0))
        blocks = function.blocks if self._is_bundled else function.blocks_reading("br", "switch")
        callees = (f"@{name}" for name in function.references if name in self.module.functions)
        wanted = {each.source: each for each in function.find(*_SELECTORS, *callees)}
        found = {
            label: [(index, wanted[each.source]) for index, each in enumerate(block) if each.source in wanted]
            for label, block in blocks.items()
        }
        swapped = {each.address.text for each in wanted.values() if each.op == "cmpxchg"}
        barriers = {each.attachment("dbg") for each in wanted.values() if _kind(each) == "barrier"}
        steps = {label: [self._step(function, each, barriers) for _, each in own] for label, own in found.items()}
        at_entry = 0 if function.name in self.objects.first_arguments else self._unseen_orderings
        stretches = ordering.stretches(steps, {label: block[-1].labels for label, block in blocks.items()}, at_entry)
        if self._is_bundled:  # A bundle has the line of its first instruction that has one.
            blocks = {label: [without(each, "dbg") for each in block] for label, block in blocks.items()}
        first = self._stretches
        places = ((label, *each) for label, own in found.items() for each in own)
        for (label, index, instruction), (stretch, orderings) in zip(places, stretches, strict=True):
            if kind := _kind(instruction):
                self._stretches = first + stretch
                note = self._note(function, instruction, kind, swapped)
                self._notes.append(note._replace(stretch=self._stretches, orderings=int(orderings)))
                location = record("DILocation", line=len(self._notes), scope=scope)
                blocks[label][index] = attached(instruction, "dbg", location)
        entry = next(iter(blocks.values()))
        entry[-1:-1] = self._declarations(function, subprogram)
        numbered = function.with_blocks(blocks).with_attributes(_NO_CLAUSES)
        return numbered.with_attachments({**function.attachments, "dbg": subprogram})

    def _new_subprogram(self, function: Function) -> str:
        """For a built-in function, since the library has no line tables."""
        fields = {"name": '"built-in"', "file": self._file, **{key: self._model[key] for key in ("type", "unit")}}
        return self._lines.define(f"distinct {record('DISubprogram', spFlags='DISPFlagDefinition', **fields)}")

    def _declarations(self, function: Function, subprogram: str) -> Iterator[Instruction]:
        """These make no code. They have LLVM name each private variable when `places` asks it for a frame's layout."""
        for (owner, value), variable in self.objects.variables.items():
            if owner == function.name:
                name = f'"{PRIVATE_NAME}{variable.number}"'
                described = self._lines.define(record("DILocalVariable", name=name, scope=subprogram, type=_ANY_TYPE))
                parts = f"{self.module.stack_pointer} {value}", described, "!DIExpression()"
                location = record("DILocation", line=0, scope=subprogram)
                operands = tuple(Value(ir.METADATA, part) for part in parts)
                text = f"call void @llvm.dbg.declare({', '.join(map(str, operands))})"
                yield Instruction("call", verbatim=text, metadata=(("dbg", location),))

    def _step(self, function: Function, instruction: Instruction, barriers: set[str | None]) -> ordering.Step:
        """`barriers` are the locations of the function's."""
        kind = _kind(instruction)
        if kind == "barrier":  # A group that is one wave needs no instruction for it.
            meeting = ordering.meeting(self._lines.marks(instruction)) if _is_one_wave(function) else 0
            return ordering.Step(meeting, is_stop=True)
        if kind == "call":
            return ordering.Step(self._unseen_orderings, is_stop=True)
        if instruction.op == "fence" and instruction.scope == "workgroup" and instruction.attachment("dbg") in barriers:
            return ordering.Step()  # It is part of the barrier, which does all that and more.
        if instruction.op not in _ACCESSES:
            return ordering.Step(ordering.orderings_of(instruction, self._lines.marks(instruction)))
        # A load from global memory may be of a constant, which can be moved anywhere.
        space, is_plain_load = instruction.address.type.space, kind == "load" and "atomic" not in instruction.flags
        return ordering.Step(
            ordering.orderings_of(instruction, 0), acts=space == 3 or (space == 1 and not is_plain_load)
        )

    def _note(self, function: Function, instruction: Instruction, kind: Kind, swapped: set[str]) -> Note:
        marks = self._lines.marks(instruction)
        traits, frames = marks % ASKED_FOR, self._frames(function, instruction)
        if kind == "shuffle":
            return Note(kind, frames, traits | Trait.SHUFFLES)
        if kind == "copy":
            target, source = instruction.operands[:2]
            reads = self._reach(function, source, 0) if source.type.kind == "pointer" else None
            return Note(kind, frames, traits | Trait.COPIES, reads, self._reach(function, target, 0))
        if instruction.op not in _ACCESSES:
            return Note(kind, frames, traits)

        address = instruction.address
        moved = neighbours.moved_by(instruction)
        reach = self._reach(function, address, size_of(moved))
        note = Note(kind, frames, traits, **neighbours.merged_into(self.module, moved, marks, frames))
        # The first guess for a loop of compare-and-swap may be stale, and does no harm.
        if kind == "atomic" or "atomic" in instruction.flags or (kind == "load" and address.text in swapped):
            traits |= Trait.IS_ATOMIC
        elif "volatile" in instruction.flags:
            traits |= Trait.IS_VOLATILE
            # OpenCL 1 has no atomic load, so this is how it looks at a flag.
            if kind == "load" and reach.space in (Space.GLOBAL, Space.FLAT) and _is_tested(function, instruction):
                traits |= Trait.IS_ATOMIC | Trait.ACQUIRES
        if kind == "load":
            may_be_speculated = not traits and self.objects.is_constant(function, address)
            if may_be_speculated and marks & ASKED_FOR:  # A load from a choice of addresses may become two.
                may_be_speculated = all(user.op == "select" for user in function.uses(instruction.name))
            return note._replace(traits=traits, reads=reach._replace(is_doubtful=may_be_speculated))
        if instruction.attachment(returns.COMMITS):
            traits |= Trait.COMMITS
        made = function.definition(instruction.operands[0])
        if kind == "store" and made and made.op in ("insertelement", "shufflevector", "and", "or"):
            traits |= Trait.KEEPS_PARTS
        return note._replace(traits=traits, reads=reach if kind == "atomic" else None, writes=reach)

    def _reach(self, function: Function, pointer: Value, size: int) -> Reach:
        reach = self.objects.reach(function, pointer, size)
        is_private = reach.object in self._private_numbers
        return reach._replace(space=Space.PRIVATE) if is_private else reach

    @functools.cached_property
    def _private_numbers(self) -> set[int]:
        return {each.number for each in self.objects.variables.values() if each.space == "private"}

    def _frames(self, function: Function, instruction: Instruction, depth: int = 3) -> tuple[Frame, ...]:
        """An instruction that is moved out of a loop loses its line. The best guess is then that of its use."""
        location = self._lines.fields(instruction.attachment("dbg"))
        if location.get("line", "0") == "0" and instruction.name and depth and "dbg" in function.attachments:
            for user in function.uses(instruction.name):
                if frames := self._frames(function, user, depth - 1):
                    return frames
        return self._lines.frames(instruction.attachment("dbg"))


def _kind(instruction: Instruction) -> Kind | None:
    if instruction.op != "call":
        return _ACCESSES.get(instruction.op)
    if instruction.asm:
        return "other" if instruction.asm.template else None
    if not instruction.callee.startswith("llvm."):
        return "call"
    return next((kind for kind, starts in _INTRINSICS.items() if instruction.callee.startswith(starts)), None)


def _is_tested(function: Function, made: Instruction, depth: int = 5) -> bool:
    """Whether a branch soon depends on its value."""
    return depth > 0 and any(
        user.op in ("br", "switch") or (user.op in _TESTING and _is_tested(function, user, depth - 1))
        for user in function.uses(made.name)
    )


def _is_one_wave(function: Function) -> bool:
    sizes = next((word for word in function.attributes if word.startswith('"amdgpu-flat-work-group-size"')), "")
    return bool(sizes) and int(sizes.rpartition(",")[2].strip('"')) <= _WIDEST_WAVE
