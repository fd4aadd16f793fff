"""Moves, loads, stores, atomic operations, and addresses."""

from clcbuild_emulator.merging import Access
from clcbuild_emulator.nvptx.forms import form
from clcbuild_emulator.nvptx.functions import Body
from clcbuild_emulator.nvptx.registers import words
from clcbuild_emulator.nvptx.syntax import BITS, members, number
from clcbuild_emulator.vocabulary import LOCAL_APERTURE, PRIVATE_APERTURE, Outcome, Space

_TYPES = "b8|b16|b32|b64|b128|u8|u16|u32|u64|s8|s16|s32|s64|f32|f64"
_SPACES = "global|shared|shared::cta|local|const|param|param::entry|param::func"
# Memory is sequentially consistent and has no caches, so scopes and hints change nothing.
_SCOPES = "cta|cluster|gpu|sys"
_HINTS = (
    "~ca|cg|cs|lu|cv|wb|wt ~L1::evict_normal|L1::evict_unchanged|L1::evict_first|L1::evict_last|L1::no_allocate "
    "~L2::64B|L2::128B|L2::256B"
)
_ATOMIC = f"atom|red ~relaxed|acquire|release|acq_rel ~{_SCOPES} {{global|shared|shared::cta}}"
#: PTX's `.shared` and `.local` are OpenCL's local and private.
_CORE_SPACES = {"": Space.FLAT, "shared": Space.LOCAL, "local": Space.PRIVATE}


def _window(code: Body, space: str) -> int:
    """The generic address of a state space's address 0."""
    return {"shared": LOCAL_APERTURE, "local": PRIVATE_APERTURE, "const": code.unit.layout.constant_bank}.get(space, 0)


def _address(code: Body, operand: str, space: str) -> tuple[Space, int, int]:
    """The core's space, rows and offset for an operand such as `[%rd1+8]`."""
    if operand[0] != "[":
        raise ValueError(f"{operand} is no address")
    name, _, distance = operand[1:-1].partition("+")
    offset, symbol = number(distance or "0"), code.symbols.get(name)
    if space.startswith("param"):  # A function's parameters are in its frame.
        is_kernels = space == "param::entry" or (code.function.is_kernel and space != "param::func")
        space = symbol.space if symbol else "param" if is_kernels else "local"
    space = space.removesuffix("::cta")
    if symbol and space not in ("", symbol.space):
        raise ValueError(f"{name} is not in .{space}")
    space = symbol.space if symbol else space
    core = _CORE_SPACES.get(space, Space.GLOBAL)
    if symbol and symbol.base is not None:
        return core, symbol.base, symbol.offset + offset
    if symbol:
        return core, code.constant(symbol.offset + offset + (_window(code, space) if space == "const" else 0), 2), 0
    kind = f"u{code.bits.get(name, 64)}"
    base = code.extended(code.read(name, kind), kind, 32 if core in (Space.LOCAL, Space.PRIVATE) else 64)
    if space == "const":
        base = code.apply("add_u64", base, code.constant(_window(code, space), 2))
    if not -(1 << 31) <= offset < 1 << 31:
        raise ValueError(f"{offset} is too far")
    return core, base, offset


def _is_in(code: Body, address: int, window: int) -> int:
    return code.apply("compare_u32", address + 1, code.constant(window >> 32), code.constant(Outcome.EQUAL))


@form("mov pred|b16|b32|b64|b128|u16|u32|u64|s16|s32|s64|f32|f64")
def _move(code: Body, operands: list[str], _: str, kind: str) -> None:
    results, sources = map(members, operands)
    if len(results) > 1:
        bits, whole = BITS[kind] // len(results), code.read(operands[1], kind)
        for index, result in enumerate(results):
            if result != "_":
                code.write(result, code.part(whole, index, bits), f"b{bits}")
    elif len(sources) > 1:
        bits = BITS[kind] // len(sources)
        code.write(results[0], code.joined(code.read_all(sources, f"b{bits}"), bits), kind)
    else:
        code.write(results[0], code.read(sources[0], kind), kind)


@form(f"ld|ldu {{volatile|relaxed|acquire}} ~weak|mmio ~{_SCOPES} {{{_SPACES}}} ~nc {_HINTS} {{v2|v4|v8}} {_TYPES}")
def _load(code: Body, operands: list[str], _: str, order: str, space: str, vector: str, kind: str) -> None:
    results, place = operands
    names = _elements(results, vector)
    size, (core, base, offset) = len(names) * BITS[kind] // 8, _address(code, place, space)
    symbol = code.symbols.get(place[1:-1].partition("+")[0])
    access = Access(core, size, is_scalar=symbol is not None and symbol.space == "param")
    if not (vector or access.is_scalar) and code.bits[names[0]] == BITS[kind]:
        whole, names = code.read(names[0], kind), []
    else:
        whole = code.scratch(words(8 * size))
    code.program.load(whole, access, base, offset, size)
    for index, name in enumerate(names):
        if name != "_":
            code.write(name, code.part(whole, index, BITS[kind]), kind)
    if order:
        code.poll()


@form(f"st ~weak|volatile|relaxed|release ~mmio ~{_SCOPES} {{{_SPACES}}} {_HINTS} {{v2|v4|v8}} {_TYPES}")
def _store(code: Body, operands: list[str], _: str, space: str, vector: str, kind: str) -> None:
    place, sources = operands
    values = code.read_all(_elements(sources, vector), kind)
    size, whole = len(values) * BITS[kind] // 8, code.joined(values, BITS[kind])
    core, base, offset = _address(code, place, space)
    code.program.store(whole, Access(core, size), base, offset, size)


def _elements(operand: str, vector: str) -> list[str]:
    if len(names := members(operand)) != int(vector[1:] or 1):
        raise ValueError(f"{operand} has the wrong length")
    return names


@form(
    f"{_ATOMIC} and|or|xor|exch|cas b32|b64",
    f"{_ATOMIC} cas b16",
    f"{_ATOMIC} add|min|max u32|s32|u64|s64",
    f"{_ATOMIC} inc|dec u32",
    f"{_ATOMIC} add f32|f64",
    f"{_ATOMIC} add ~noftz f16|f16x2|bf16|bf16x2",
)
def _atomic(code: Body, operands: list[str], opcode: str, space: str, how: str, kind: str) -> None:
    result, place, *sources = operands if opcode == "atom" else ["_", *operands]
    values, (core, base, offset) = code.read_all(sources, kind), _address(code, place, space)
    if len(values) != 1 + (how == "cas"):
        raise ValueError("the wrong number of operands")
    if core == Space.FLAT:
        code.refuse(_is_in(code, base, PRIVATE_APERTURE), "an atomic operation on private memory")
    if kind == "f32":  # It flushes subnormals, except in shared memory.
        values.append(_is_in(code, base, LOCAL_APERTURE) if core == Space.FLAT else code.constant(core == Space.LOCAL))
    name = {"exch": "swap", "cas": "compare_swap"}.get(how, how)
    suffix = kind.replace("s", "u" if how == "add" else "i")
    function = f"atomic_{name}_{suffix}"
    if kind == "f32" or function not in code.program.functions:
        function = f"atomic_ptx_{name}_{suffix}"
    code.program.atomic(function, old := code.scratch(2), core, base, offset, *values)
    code.write(result, old, kind)
    code.poll()


@form("cvta {to} global|shared|shared::cta|local|const|param u64")
def _convert_address(code: Body, operands: list[str], _: str, to: str, space: str, kind: str) -> None:
    result, source = operands
    symbol, address = code.symbols.get(source.partition("+")[0]), code.read(source, kind)
    if window := _window(code, symbol.space if symbol else space.removesuffix("::cta")):
        address = code.apply("sub_u64" if to else "add_u64", address, code.constant(window, 2))
    code.write(result, address, kind)


@form("isspacep global|shared|shared::cta|local|const")
def _is_in_space(code: Body, operands: list[str], _: str, space: str) -> None:
    result, source = operands
    address = code.read(source, "u64")
    if space == "global":
        others = [_is_in(code, address, _window(code, other)) for other in ("shared", "local")]
        answer = code.apply("xor_b32", code.apply("or_b32", *others), code.constant(1))
    else:
        window = _window(code, space.removesuffix("::cta"))
        answer = _is_in(code, address, window) if window else code.constant(0)
    code.write(result, answer, "pred")


@form(
    "membar cta|gl|sys",
    f"fence ~sc|acq_rel|acquire|release {_SCOPES}",
    "prefetch|prefetchu ~global|local L1|L2|L2::evict_last|L2::evict_normal",
)
def _without_effect(*_: object) -> None:
    """Memory is sequentially consistent, and a prefetch cannot fault."""
