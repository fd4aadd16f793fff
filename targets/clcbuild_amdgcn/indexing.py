"""Does in 32 bits the arithmetic on `size_t` of which only an `int` is kept, as in `int i = get_global_id(0)`.

The back end sees that only within one block, and not if the result is used twice. It would multiply in 64 bits in each
lane, where 32 bits leave the group's part to the scalar unit and take one addition in the lanes.
"""

from clcbuild.ir import I32, I64, Builder, Function, Instruction, Module, Value

_ARITHMETIC = ("add", "sub", "mul")


def narrow(module: Module) -> None:
    """Rewrites optimised IR."""
    for function in list(module.functions.values()):
        module.add(_in_low_words(function))


def _in_low_words(function: Function) -> Function:
    narrowed: set[str | None] = set()

    def reads_low_word(user: Instruction) -> bool:
        if user.op == "shl":  # The optimiser extends the sign of an `int` with two shifts.
            return user.operands[1].integer == 32
        return user.name in narrowed or (user.op == "trunc" and user.type == I32)

    for each in reversed([each for each in function.find(*_ARITHMETIC) if each.type == I64]):
        if all(map(reads_low_word, function.mentions(each.result.text))):
            narrowed.add(each.name)
    lows: dict[Value, Value] = {}

    def rewrite(old: Instruction, builder: Builder) -> Value | None:
        if old.op == "trunc":
            return lows.get(old.operands[0])
        if old.name not in narrowed:
            return None
        lows[old.result] = builder.op(old.op, *(lows.get(x) or builder.cast("trunc", x, I32) for x in old.operands))
        return builder.cast("zext", lows[old.result], I64)

    return function.rewrite(rewrite, "trunc", *_ARITHMETIC) if narrowed else function
