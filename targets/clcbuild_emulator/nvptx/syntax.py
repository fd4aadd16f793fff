"""Reads PTX into variables, functions and statements. Operands stay text."""

from __future__ import annotations

import math
import re
import struct
from dataclasses import dataclass, field
from typing import NamedTuple

from clcbuild.errors import BuildError
from clcbuild_emulator.notes import Frame
from clcbuild_emulator.program import lacking

#: A name from an inner scope gets `#` and a number, so that each in a function is unique.
NAME = re.compile(r"(?<![\w.$])[%$A-Za-z_][\w$#]*")

_WITHOUT_EFFECT = re.compile(
    r"""//.* | /\*(?s:.*?)\*/ | \.(?: (?:file|version|target)\s.* | address_size\s+64 | attribute\(\.managed\)
        | pragma\s*(?:"[^"]*"[\s,]*)+; | section\s+\.debug\w+\s*\{[^}]*\} )""",
    re.VERBOSE,
)
_FILE = re.compile(r'^\s*\.file\s+(\d+)\s+"([^"]*)"(?: "([^"]*)")?', re.MULTILINE)
_HEADER = re.compile(
    r"\s*(?:\.(?:visible|weak|extern)\s+)*\.(entry|func)\s*(?:\(([^)]*)\))?\s*([\w$]+)\s*(?:\(([^)]*)\))?([^;{]*)([;{])"
)
_DECLARATION = re.compile(r"\s*([^;]*);")
_VARIABLES = re.compile(r"((?:\.[\w:]+\s*(?:\d+\s+)?)+)([^=]*)(?:=(.*))?", re.DOTALL)
_DECLARATOR = re.compile(r"\s*([\w$%]+)\s*(?:<(\d+)>)?((?:\[\d*\])*)\s*")
_IN_BODY = re.compile(r"\s*(?:\.loc\s(.*)|([{}])|([\w$%]+)\s*:|(?:@(!?[\w$%]+)\s+)?([\w.:]+)\s*([^;]*);)")
_OPERAND = re.compile(r"\{[^}]*\}|\([^)]*\)|[^,]+")
_OCTAL = re.compile(r"-?0\d")
_SPACES = ("reg", "param", "local", "shared", "const", "global")
_HINTS = ("visible", "weak", "common", "extern", "ptr", "align")
_TUNING = ("maxntid", "reqntid", "maxnreg", "minnctapersm", "maxnctapersm", "noreturn")

BITS = {
    **{f"{kind}{bits}": bits for kind in "bus" for bits in (8, 16, 32, 64)},
    "pred": 32,
    "b128": 128,
    "f16": 16,
    "bf16": 16,
    "f32": 32,
    "f64": 64,
    "f16x2": 32,
    "bf16x2": 32,
    "u16x2": 32,
    "s16x2": 32,
    "f32x2": 64,
}


class Variable(NamedTuple):
    name: str
    space: str
    type: str
    size: int
    """0 for an array of no stated length."""
    alignment: int
    values: list[str]


class Statement(NamedTuple):
    """A label is one whose mnemonic is `:`."""

    mnemonic: str
    operands: list[str]
    guard: str | None = None
    line: str = ""
    """The operands of the `.loc` that it comes under."""

    @property
    def opcode(self) -> str:
        return self.mnemonic.partition(".")[0]

    def __str__(self) -> str:
        return f"{self.mnemonic} {', '.join(self.operands)}".strip()


@dataclass
class Function:
    name: str
    is_kernel: bool
    parameters: list[Variable]
    """What it returns comes first."""
    tuning: dict[str, list[int]]
    registers: dict[str, int] = field(default_factory=dict)
    """The bits of each."""
    variables: dict[str, Variable] = field(default_factory=dict)
    statements: list[Statement] = field(default_factory=list)


class Module(NamedTuple):
    variables: dict[str, Variable]
    functions: dict[str, Function]
    files: dict[str, str]
    """Their names by their numbers."""

    def position(self, statement: Statement) -> Frame | None:
        if not statement.line:
            return None
        file, line, column = statement.line.partition(",")[0].split()
        return Frame(self.files.get(file, ""), int(line), int(column))


def parse(text: str) -> Module:
    files = {number: _unescaped(name or folder) for number, folder, name in _FILE.findall(text)}
    text = _WITHOUT_EFFECT.sub("", text).rstrip("\0 \t\r\n")
    module, at = Module({}, {}, files), 0
    while at < len(text):
        if header := _HEADER.match(text, at):
            at = header.end()
            if header[6] == "{":
                module.functions[header[3]] = function = _function(header)
                at = _read_body(text, at, function)
        elif declaration := _DECLARATION.match(text, at):
            at = declaration.end()
            for variable in _variables(declaration[1]):
                if variable.space == "shared" or not declaration[1].startswith(".extern"):
                    module.variables[variable.name] = variable
        else:
            raise _unreadable(text[at:])
    return module


def members(operand: str) -> list[str]:
    """Those of `{a, b}` or `(a, b)`, or else the operand itself."""
    return [each for each in operand[1:-1].split(",") if each] if operand[0] in "{(" else [operand]


def number(text: str, kind: str = "b64") -> int:
    """The bits of a literal in an operand of that type."""
    prefix = text[:2].lower()
    if prefix in ("0f", "0d"):
        if kind != ("f64" if prefix == "0f" else "f32"):
            return int(text[2:], 16)
        (real,) = struct.unpack(f">{prefix[1]}", bytes.fromhex(text[2:]))
    elif kind in ("f32", "f64"):
        real = float(text)
    else:
        whole = int(text.removesuffix("U"), 8 if _OCTAL.match(text) else 0)
        return int(whole != 0) if kind == "pred" else whole
    return int.from_bytes(struct.pack(">f" if kind == "f32" else ">d", real))


def _unescaped(name: str) -> str:
    return name.encode().decode("unicode_escape").encode("latin-1").decode(errors="replace")


def _unreadable(text: str) -> BuildError:
    return BuildError(f"error: the emulator cannot read the PTX '{text.strip()[:80]}'")


def _function(header: re.Match[str]) -> Function:
    declarations = [each for group in header.group(2, 4) for each in (group or "").split(",") if each.strip()]
    parameters = [variable for each in declarations for variable in _variables(each.strip())]
    tuning = {name: list(map(int, re.findall(r"\d+", rest))) for name, rest in re.findall(r"\.(\w+)([^.]*)", header[5])}
    if unknown := [name for name in tuning if name not in _TUNING]:
        raise lacking(f".{unknown[0]}")
    if any(parameter.space != "param" for parameter in parameters):
        raise lacking(".func with .reg parameters")
    return Function(header[3], header[1] == "entry", parameters, tuning)


def _variables(text: str) -> list[Variable]:
    if not (match := _VARIABLES.fullmatch(text)):
        raise _unreadable(text)
    words = dict(re.findall(r"\.([\w:]+)\s*(\d*)", match[1]))
    spaces, kinds = [word for word in words if word in _SPACES], [word for word in words if word in BITS]
    if not (spaces and kinds) or words.keys() - {*spaces, *kinds, *_HINTS}:
        raise lacking(text[:80])
    width = BITS[kinds[0]] // 8
    # After `.ptr`, the alignment is that of what the parameter points to.
    stated = re.search(r"\.align\s+(\d+)", match[1].partition(".ptr")[0])
    alignment = int(stated[1]) if stated else width
    values = re.findall(r"[^{},]+", "".join((match[3] or "").split()))
    variables = []
    for declarator in match[2].split(","):
        if not (parts := _DECLARATOR.fullmatch(declarator)):
            raise _unreadable(text)
        lengths = [int(length or len(values)) for length in re.findall(r"\[(\d*)\]", parts[3])]
        if len(lengths) > 1 and len(values) not in (0, math.prod(lengths)):
            raise lacking(text[:80])
        names = [f"{parts[1]}{index}" for index in range(int(parts[2]))] if parts[2] else [parts[1]]
        variables += [
            Variable(name, spaces[0], kinds[0], width * math.prod(lengths), alignment, values) for name in names
        ]
    return variables


def _read_body(text: str, at: int, function: Function) -> int:
    """Returns where it ends."""
    statements, line = function.statements, ""
    scopes: list[tuple[int, dict[str, str]]] = []  # The inner ones: each one's first statement, and its new names.

    def declare(name: str) -> str:
        return scopes[-1][1].setdefault(name, f"{name}#{at}") if scopes else name

    while match := _IN_BODY.match(text, at):
        at = match.end()
        new_line, brace, label, guard, mnemonic, rest = match.groups()
        if new_line:
            line = new_line
        elif brace == "{":
            scopes.append((len(statements), {}))
        elif brace and not scopes:
            return at
        elif brace:
            first, names = scopes.pop()
            statements[first:] = [_renamed(statement, names) for statement in statements[first:]]
        elif label:
            statements.append(Statement(":", [declare(label)]))
        elif mnemonic[0] != "." or mnemonic == ".branchtargets":
            statements.append(Statement(mnemonic, _OPERAND.findall("".join(rest.split())), guard, line))
        elif mnemonic not in (".callprototype", ".calltargets"):
            for variable in _variables(f"{mnemonic} {rest}"):
                name = declare(variable.name)
                if variable.space == "reg":
                    function.registers[name] = 8 * variable.size
                else:
                    function.variables[name] = variable._replace(name=name)
    raise _unreadable(text[at:] or f"{function.name}, which has no end")


def _renamed(statement: Statement, names: dict[str, str]) -> Statement:
    def rename(text: str) -> str:
        return NAME.sub(lambda match: names.get(match[0], match[0]), text)

    return statement._replace(
        operands=list(map(rename, statement.operands)), guard=statement.guard and rename(statement.guard)
    )
