"""The instructions at which lanes wait for each other."""

from clcbuild_emulator.nvptx.forms import form
from clcbuild_emulator.nvptx.functions import Body
from clcbuild_emulator.vocabulary import Outcome


def _meet(code: Body, kind: str, members: int, *operands: int) -> tuple[int, int]:
    """The rows of the result, and of the predicate that comes with it."""
    site = code.program.sites.here("shuffle")
    code.pause(f"meet_{kind}", members, *operands, *[code.constant(0)] * (3 - len(operands)), site)
    code.program.call("collect", result := code.scratch(2))
    return result, result + 1


def _active(code: Body) -> int:
    code.program.call("read_active_lanes", lanes := code.scratch())
    return lanes


def _write_both(code: Body, operand: str, value: int, flag: int) -> None:
    first, _, second = operand.partition("|")
    code.write(first, value, "b32")
    code.write(second or "_", flag, "pred")


def _compare(code: Body, first: int, outcomes: int, second: int) -> int:
    return code.apply("compare_u32", first, second, code.constant(outcomes))


def _barrier(code: Body, opcode: str, aligned: str, name: str, vote: int) -> None:
    kind = "aligned_barrier" if aligned or opcode == "bar" else "barrier"
    code.program.synchronize()
    site = code.program.sites.here("barrier")
    code.pause(f"meet_{kind}", code.constant(-1), vote, code.read(name, "u32"), code.constant(0), site)


@form("bar|barrier ~cta sync {aligned}")
def _synchronize(code: Body, operands: list[str], opcode: str, _: str, aligned: str) -> None:
    (name,) = operands
    _barrier(code, opcode, aligned, name, code.constant(0))


@form("bar|barrier ~cta red popc {aligned} u32", "bar|barrier ~cta red and|or {aligned} pred")
def _reduce_group(code: Body, operands: list[str], opcode: str, _: str, how: str, aligned: str, kind: str) -> None:
    result, name, vote = operands
    _barrier(code, opcode, aligned, name, code.read(f"!{vote}" if how == "and" else vote, "pred"))
    code.program.call("read_tally", count := code.scratch())
    if how != "popc":
        count = _compare(code, count, Outcome.EQUAL if how == "and" else Outcome.GREATER, code.constant(0))
    code.write(result, count, kind)


@form("bar warp sync")
def _synchronize_warp(code: Body, operands: list[str], *_: str) -> None:
    (members,) = operands
    _meet(code, "only", code.read(members, "b32"))


@form("activemask b32")
def _active_mask(code: Body, operands: list[str], *_: str) -> None:
    code.write(operands[0], _active(code), "b32")


@form("shfl {sync} up|down|bfly|idx b32")
def _shuffle(code: Body, operands: list[str], _: str, sync: str, mode: str, kind: str) -> None:
    value, lane, limits, members = [*code.read_all(operands[1:], kind), *([] if sync else [_active(code)])]
    _write_both(code, operands[0], *_meet(code, f"shuffle_{mode}", members, value, lane, limits))


@form("vote {sync} all|any|uni pred", "vote {sync} ballot b32")
def _vote(code: Body, operands: list[str], _: str, sync: str, mode: str, kind: str) -> None:
    members = code.read(operands[2], "b32") if sync else _active(code)
    code.write(operands[0], _meet(code, f"vote_{mode}", members, code.read(operands[1], "pred"))[0], kind)


@form("match any|all sync b32|b64")
def _match(code: Body, operands: list[str], _: str, mode: str, __: str, kind: str) -> None:
    value, members = code.read(operands[1], kind), code.read(operands[2], "b32")
    _write_both(code, operands[0], *_meet(code, f"match_{mode}", members, value, value + (kind == "b64")))


@form("redux sync add|min|max u32|s32", "redux sync and|or|xor b32")
def _reduce(code: Body, operands: list[str], _: str, __: str, how: str, kind: str) -> None:
    value, members = code.read_all(operands[1:], kind)
    name = f"{how}_{kind}" if how in ("min", "max") else how
    code.write(operands[0], _meet(code, f"reduce_{name}", members, value)[0], kind)


@form("nanosleep u32")
def _sleep(code: Body, *_: object) -> None:
    code.poll()
