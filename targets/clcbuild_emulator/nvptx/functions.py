"""Translates whole functions: their frames, their blocks, and the instructions that go from one to another."""

from __future__ import annotations

import math
from typing import NamedTuple

from clcbuild.runtime import abi
from clcbuild_emulator import notes
from clcbuild_emulator.emulator_launch import Kernel
from clcbuild_emulator.emulator_records import LOCAL_APERTURE, PARAMETERS, hardware
from clcbuild_emulator.nvptx import flow
from clcbuild_emulator.nvptx.emitter import ERRING, FIRST_FREE, FRAME, STATIC_SHARED, Emitter
from clcbuild_emulator.nvptx.forms import decode, form
from clcbuild_emulator.nvptx.layout import Layout, Symbol, call_in, pack, rounded_up
from clcbuild_emulator.nvptx.registers import allocate, words
from clcbuild_emulator.nvptx.syntax import Function, Statement, Variable
from clcbuild_emulator.program import Program, lacking
from clcbuild_emulator.vocabulary import Identity

_PRIVATE_LIMIT = 512 << 10
#: How deep calls may nest. The driver's stack of 1 KiB ends sooner.
_DEEPEST = 128
#: Lanes stop at each of these, and go on from a label of its own.
_PAUSING = {"call", "bar", "barrier", "shfl", "vote", "match", "redux"}
_GARBAGE = 0xDEADBEEF_DEADBEEF_DEADBEEF_DEADBEEF
#: In the order of warp.cl's `start_warp`.
_WARP_FAULTS = (
    "a barrier or a `.sync` instruction waits for a lane that never comes",
    "a lane is not in the member mask that it gave",
    "the lanes of a warp wait for each other at different instructions",
    f"calls nest more than {_DEEPEST} deep",
)


class Needs(NamedTuple):
    """Of a function, with those that it calls."""

    rows: int
    private_bytes: int
    saved_rows: int
    """The most that a recursive call saves."""


class Translation:
    """One module."""

    def __init__(self, layout: Layout, capability: int, program: Program) -> None:
        self.layout, self.capability, self.program = layout, capability, program
        functions = layout.module.functions
        self.entries = {name: program.label() for name in functions}
        self.needs: dict[str, Needs] = {}
        variables = [
            each for function in functions.values() for each in (*function.variables.values(), *function.parameters)
        ]
        self.frame_alignment = max([16, *(each.alignment for each in variables if each.space != "shared")])
        # Each kernel lays out its own shared memory, so it tells the functions that it calls where their variables are.
        used = [key for function in functions.values() if not function.is_kernel for key in self.shared(function)]
        self.shared_rows = {key: FIRST_FREE + 2 * index for index, key in enumerate(dict.fromkeys(used))}

    def run(self) -> None:
        reached = self.layout.reached
        for name in sorted(reached, key=lambda name: len({name, *reached[name]})):  # Callees first.
            Body(self, self.layout.module.functions[name]).translate()

    def shared(self, function: Function) -> dict[tuple[str, str], Variable]:
        """The shared variables that it names, by their owner and name."""
        owned = {("", name): each for name, each in self.layout.module.variables.items()}
        owned |= {(function.name, name): each for name, each in function.variables.items()}
        mentions = self.layout.mentions[function.name]
        return {key: each for key, each in owned.items() if each.space == "shared" and each.name in mentions}


class Body(Emitter):
    """A function's rows lie above those of all that it calls, so only a recursive call has to save them."""

    def __init__(self, unit: Translation, function: Function) -> None:
        self.unit, self.function = unit, function
        reached = unit.layout.reached
        self._below = [unit.needs[name] for name in reached[function.name] if function.name not in reached[name]]
        self.link = max([FIRST_FREE + 2 * len(unit.shared_rows), *(each.rows for each in self._below)])
        """Its first row, which holds where to return to."""
        self._blocks = flow.blocks(function.statements)
        self.allocation = allocate(self._blocks, function.registers, self.link + 1)
        super().__init__(unit.program, function.registers, self.allocation.rows)
        self.symbols |= unit.layout.symbols
        self.frame_bytes, self._private_bytes = self._lay_out_frame()
        self.successors: list[int] = []
        self._label = 0

    def _lay_out_frame(self) -> tuple[int, int]:
        """Parameters, then `.local` variables. What it passes to a callee goes straight into the callee's frame."""
        function, variables = self.function, self.function.variables
        own = [each for each in variables.values() if each.space == "local"]
        offsets, end = pack(own if function.is_kernel else [*map(_as_argument, function.parameters), *own])
        size = rounded_up(end, self.unit.frame_alignment)
        for statement in function.statements:
            if statement.mnemonic.startswith("call"):
                if not variables.keys() >= set(names := call_in(statement.operands).parameters):
                    raise lacking(str(statement))
                passed, last = pack((_as_argument(variables[name]) for name in names), size)
                offsets, end = offsets | passed, max(end, last)
        base = None if function.is_kernel else FRAME
        self.symbols |= {name: Symbol("local", offset, base) for name, offset in offsets.items()}
        return size, max([rounded_up(end, 4), *(size + each.private_bytes for each in self._below)])

    def translate(self) -> None:
        unit, name = self.unit, self.function.name
        recursive = name in unit.layout.reached[name]
        saved = max([recursive * (self.allocation.end - self.link), *(each.saved_rows for each in self._below)])
        private_bytes = self._private_bytes + recursive * _DEEPEST * self.frame_bytes
        unit.needs[name] = Needs(self.allocation.end, min(private_bytes, _PRIVATE_LIMIT), saved)
        self.program.place(unit.entries[name])
        self.program.sites.start_function(name)
        if self.function.is_kernel:
            self._start_kernel(unit.needs[name])
        else:
            self.symbols |= {key[1]: Symbol("shared", 0, unit.shared_rows[key]) for key in unit.shared(self.function)}
            self.program.call("enter", self.link)
        for register in self.allocation.unset:
            size = words(self.bits[register])
            self.move(self.allocation.rows[register], self.constant(_GARBAGE, size), size)
        labels = {}
        for block in self._blocks:
            labels[block] = self.program.label()
            for statement in block.statements:
                if statement.opcode in _PAUSING:
                    self.program.label()
        for block in self._blocks:
            self._label, self.successors = labels[block], [labels[each] for each in block.successors]
            self.program.place(self._label)
            self.program.sites.start_block()
            for statement in block.statements:
                self._translate(statement)
            if len(block.successors) == 1 and not (block.statements and block.statements[-1].opcode == "brx"):
                self.program.call("go_to", *self.successors)
            self.program.dispatch()

    def _translate(self, statement: Statement) -> None:
        translator, modifiers = decode(statement.mnemonic)
        self.start_instruction()
        self._program.sites.position = self.unit.layout.module.position(statement)
        try:
            translator(self, statement.operands, *modifiers)
        except (LookupError, TypeError, ValueError) as error:  # Its operands are not what this form takes.
            raise lacking(str(statement)) from error

    def _start_kernel(self, needs: Needs) -> None:
        unit, function, program = self.unit, self.function, self.program
        functions = [function, *(unit.layout.module.functions[name] for name in unit.layout.reached[function.name])]
        shared = {key: variable for each in functions for key, variable in unit.shared(each).items()}
        offsets, static = pack(each._replace(name=str(key)) for key, each in shared.items() if each.size)
        static = rounded_up(static, max((each.alignment for each in shared.values() if not each.size), default=1))
        places = {key: offsets.get(str(key), static) for key in shared}
        self.symbols |= {key[1]: Symbol("shared", places[key]) for key in unit.shared(function)}
        parameters, parameter_bytes = pack(function.parameters)
        self.symbols |= {name: Symbol("param", PARAMETERS + offset) for name, offset in parameters.items()}

        faults = map(program.message, _WARP_FAULTS)
        program.call("start_warp", unit.capability >= 70, _DEEPEST, needs.rows, needs.saved_rows, *faults)
        program.call("identify", ERRING, Identity.ERRING, 0)
        self.move(STATIC_SHARED, self.constant(static))
        self.move(FRAME, self.constant(0, 2), 2)
        for key in sorted(places.keys() & unit.shared_rows.keys()):
            self.move(unit.shared_rows[key], self.constant(places[key], 2), 2)

        addresses = {key[1]: LOCAL_APERTURE + offset for key, offset in places.items()} | unit.layout.addresses
        frame = next((each.offset for name, each in self.symbols.items() if name.startswith("__local_depot")), 0)

        def address_of(_: notes.Notes, variable: notes.Variable) -> int | None:
            return None if variable.space == "private" else addresses.get(variable.symbol.replace(".", "_$_"))

        required = function.tuning.get("reqntid", [])
        program.kernels[function.name] = Kernel(
            entry=unit.entries[function.name],
            rows=needs.rows + _DEEPEST * needs.saved_rows,
            wave_size=32,
            parameters=[(parameters[each.name], each.size) for each in function.parameters],
            parameter_bytes=parameter_bytes,
            local_bytes=static,
            local_limit=hardware(f"sm_{unit.capability}").local_bytes,
            private_bytes=needs.private_bytes,
            most_items=min(math.prod(required or function.tuning.get("maxntid", [1 << 32])), abi.MAX_LOCAL_SIZE),
            required_local_size=[*required, 1, 1][:3] if required else (),
            **program.sites.of_kernel(function.name, address_of, frame),
        )

    def pause(self, routine: str, *numbers: int) -> None:
        """Call a routine that stops the active lanes. Its first number is the label where they go on, which is here."""
        self._label += 1
        self.program.call(routine, self._label, *numbers)
        self.program.dispatch()
        self.program.place(self._label)

    def poll(self) -> None:
        """Note an instruction that a lane may be spinning on."""
        self.program.call("note_poll")

    def refuse(self, condition: int, text: str) -> None:
        self.program.note_site()
        self.program.call("fail_where", condition, self.program.message(text))


def _as_argument(variable: Variable) -> Variable:
    return variable._replace(alignment=max(variable.alignment, 16))


@form("bra")
def _branch(code: Body, operands: list[str], _: str) -> None:
    (guard,) = operands
    labels = code.successors[::-1] if guard[0] == "!" else code.successors
    code.program.call("branch", code.read(guard.lstrip("!"), "pred"), *labels, code.program.sites.here())


@form("brx idx ~uni")
def _branch_by_index(code: Body, operands: list[str], *_: str) -> None:
    index = code.read(operands[0], "u32")
    code.program.note_site()
    for value, label in enumerate(code.successors):
        code.program.call("send", index, value, label, False)
    code.program.call("finish_sending", code.program.message("the index of a `brx.idx` is past its list"))


@form("call ~uni")
def _call(code: Body, operands: list[str], _: str) -> None:
    call, unit = call_in(operands), code.unit
    targets = unit.layout.targets(call, code.function)
    recursive = any(code.function.name in unit.layout.reached[name] for name in targets)
    own_rows, frame = (code.link, code.allocation.end - code.link), code.constant(code.frame_bytes)
    code.program.enter_call()
    if recursive:
        code.program.call("save_rows", *own_rows)
    code.program.lanes("add_u32", FRAME, FRAME, frame)
    address = code.read(call.callee, "u64")
    for name in targets:
        code.program.call("send", address, unit.layout.symbols[name].offset, unit.entries[name], True)
    code.pause("finish_calling", code.program.message("a call through a pointer that is no function's"))
    code.program.lanes("sub_u32", FRAME, FRAME, frame)
    if recursive:
        code.program.call("restore_rows", *own_rows)


@form("ret ~uni", "exit")
def _return(code: Body, _: list[str], opcode: str) -> None:
    if opcode == "exit" or code.function.is_kernel:
        code.program.call("exit_lanes")
    else:
        code.program.call("leave_call")
        code.program.call("leave", code.link)


@form("trap")
def _trap(code: Body, *_: object) -> None:
    code.program.fail("a trap")
