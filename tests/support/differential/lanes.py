"""Small kernels whose indices and conditions step from one work-item to the next, as the cpu target's gangs hope.

In a form, `#` is the value so far, `<s>` a shared number from 0 to 63, `<g>` a shared power of two up to 32, `<v>`
another value that steps, `<?>` a condition and `<n>` a small constant.
"""

import math
import random
import re

import numpy as np

from support.differential.expressions import Type
from support.differential.trees import Node, lines

_MOST_ITEMS = 512
_REGION = 9 * _MOST_ITEMS * 8  # Words, for one statement's elements.
_STATEMENTS = 5
_MIDDLE = 1 << 14  # The element of `in` that signed indices start from.

_TYPES = [Type(name) for name in ("uchar", "ushort", "uint", "uint", "uint", "ulong")]
_TYPES += [Type(*each) for each in [("uint", 2), ("uint", 4), ("uint", 8), ("uchar", 2), ("uchar", 4), ("ushort", 4)]]
_TYPES += [Type("uchar", 16), Type("ulong", 2)]

#: Signed, so that LLVM knows that they do not wrap. None more than quadruples a value, and at most two are applied.
_SIGNED = [
    *(
        "# + <s>",
        "# - <s>",
        "<s> - #",
        "# + <n>",
        "# * 2",
        "# * 3 + <n>",
        "# * (<s> % 5)",
        "# * 4",
        "-#",
        "# ^ <s>",
        "# ^ <g>",
        "# ^ 5",
    ),
    *(
        "# & (<g> - 1)",
        "# & -<g>",
        "# & <g>",
        "# & 15",
        "# / 2",
        "# >> 2",
        "# % 8",
        "(int)(# * 0.75f)",
        "# & ~31",
        "# * 2 & 62",
        "# >> <s> % 7",
        "# >> 4",
        "# >> 5",
    ),
    *("# / 16", "# % 16", "# / 32", "# % 64", "# / (<s> + 1)", "# % (<s> + 1)", "# % (<s> + 40)", "# / 40 * 3 + x"),
    *("min(#, <s>)", "max(#, <s>)", "clamp(#, <s> - 60, <s> + 50)", "min(#, x / 64 + 20)", "(int)abs(# - <s>)"),
    *("<?> ? # : <s>", "<?> ? <s> - # : #", "# < 9 ? # + 50 : #", "<?> ? # : <v>", "2 * # - (# & (<g> - 1))"),
]
_WRAPPING = [
    *("(uint)# + <s>", "(uint)# - <s>", "(size_t)# + 9", "(size_t)# % (<s> + 1)", "(size_t)# / (<s> + 1)", "(int)#"),
    *("(long)(int)# / (<s> * 2 - 61)", "(ushort)#", "(short)#", "(uint)# * 2", "(uint)# >> <s> % 7", "# ^ <s>"),
    *("(uint)# & (<g> * 64 - 1)", "(ulong)# << 31 >> 31", "(uint)# / (<s> + 1u)", "(uint)# % (~0u - <s>)"),
]
_CONDITIONS = ["<v> ORDER <s>", "<v> ORDER <s>", "<s> ORDER <v>", "<v> ORDER <v>", "<w> ORDER <w>", "<w> ORDER <s>"]
_CONDITIONS += ["(uint)<v> ORDER <s>", "(<v> & <g>) == 0", "in[i] % 3 == 0", "(<?> && <?>)", "(<?> || <?>)"]
#: Each gives every work-item places of its own, below nine times their number.
_OWN = [
    *(["#"], ["# + <s>"], ["600 - #"], ["# ^ <s>"], ["(# ^ <g>) + <s>"], ["# * 2"], ["# * 7"], ["# * (<s> % 8 + 1)"]),
    *(["# * 2", "# * 2 + 1"], ["# * 3", "# * 3 + 1", "# * 3 + 2"], [f"# * 4 + {at}" for at in range(4)]),
    *(["# * 5", "# * 5 + 1"], ["(# ^ p) * 2", "(# ^ p) * 2 + 1"], ["1200 - # * 2", "1201 - # * 2"]),
    ["2 * # - (# & (gap - 1))", "2 * # - (# & (gap - 1)) + gap"],
]
_SHAPES = [(1,), (5,), (8,), (16,), (24,), (32,), (50,), (64,), (128,), (8, 8), (16, 4), (32, 2), (12, 3), (4, 2, 2)]
#: For gangs that take their lanes from several rows.
_NARROW = [
    (8, 8),
    (8, 2),
    (4, 4, 4),
    (4, 16),
    (4, 2, 3),
    (16, 6),
    (24, 4),
    (12, 4),
    (2, 32),
    (1, 64),
    (3, 5, 2),
    (1, 1, 9),
]
_RANGES = [(67, 7), (17, 29), (3, 101), (1, 300), (5, 3, 7), (33, 5, 3), (48, 9), (50, 2, 2), (1, 1, 70), (261, 1)]
_OFFSETS = [0, 0, 0, 3, 32, 2**16 - 40, 2**31 - 40, 2**32 - 40]


class _Kernel:
    def __init__(self, chance):
        self._chance, self._pick = chance, chance.choice
        self.is_grouped, self.has_rows = chance.random() < 0.6, chance.random() < 0.5
        self._starts = ["i", "x", "x", *["t", "t"] * self.is_grouped]
        self._starts += ["y", "(min(y, 60) * (q % 8) + x)", "(y % 64 * 4 + x)", "(x + z - y)"] * self.has_rows
        is_fixed = self.has_rows and chance.random() < (0.7 if self.is_grouped else 0.3)
        self.required = (*self._pick(_NARROW), 1)[:3] if is_fixed else ()
        self.is_by_columns = self.has_rows and chance.random() < 0.4

    def _fill(self, form, depth=1):
        def part(match):
            return {
                "s": lambda: self._pick(["p", "q", "q", "(p + q) % 64"]),
                "g": lambda: self._pick(["gap", "(1 << q % 6)"]),
                "n": lambda: self._chance.randrange(4),
                "v": lambda: self._value(self._starts, _SIGNED, depth - 1),
                "w": lambda: self._value(["get_global_id(0)"], _WRAPPING, depth - 1),
                "?": lambda: self._condition(depth - 1),
            }[match[1]]()

        return re.sub(r"<([sgnvw?])>", lambda match: f"({part(match)})", form)

    def _value(self, starts, forms, depth):
        text = self._pick(starts)
        for _ in range(self._pick([0, 1, 1, 2, 2]) if depth >= 0 else 0):
            text = self._fill(self._pick(forms), depth).replace("#", f"({text})")
        return text

    def _condition(self, depth):
        form = self._pick(_CONDITIONS if depth >= 0 else _CONDITIONS[:-2])
        return self._fill(form.replace("ORDER", self._pick(["<", "<", "<=", ">", ">=", "==", "!="])), depth + 1)

    @staticmethod
    def _read(kind, place):
        parts = "".join(f"a = a * 31 + {each}; " for each in kind.components("got"))
        return f"{{ {kind} got = {place}; {parts}}}"

    @staticmethod
    def _made(kind):
        return f"({kind})({', '.join(f'({kind.scalar})(a * {2 * at + 1} + i)' for at in range(kind.width))})"

    def _load(self, kind, _):
        index = self._fill(self._pick([f"{_MIDDLE} + <v>", f"{_MIDDLE} + <v>", "<w> & 0x3fff", "(uint)<w> % 9999"]))
        return " ".join(self._read(kind, f"((global const {kind} *)in)[({index}) + {at}]") for at in self._some())

    def _some(self):
        return range(self._pick([1, 1, 1, 2, 3]))

    def _write(self, kind, array, index):
        places = (self._fill(each).replace("#", index) for each in self._pick(_OWN))
        return " ".join(f"{array}[{place}] = {self._made(kind)}; a++;" for place in places)

    def _store(self, kind, number):
        return self._write(kind, f"((global {kind} *)(out + {_REGION * (number + 1)}))", "i")

    def _private(self, kind, _):
        start = self._pick(["= {0};", "= {1, 2, 3};", "; for (int k = 0; k < 12; k++) own[k] = in[i + k];"])
        changes = [
            f"for (int k = <s> % 12; k < 12; k++) if (<?>) own[k] += {self._made(kind)};",
            f"own[(uint)<v> % 12] ^= {self._made(kind)};",
            f"if (<?>) own[<s> % 12] = {self._made(kind)};",
            "for (int k = 11; k > in[i] % 12; k--) own[k] = own[k - 1];",
        ]
        read = self._read(kind, "own[(k + a) % 12]" if self._chance.random() < 0.5 else "own[k]")
        body = " ".join(self._chance.sample(changes, 2))
        return self._fill(f"{{ {kind} own[12] {start} {body} for (int k = q % 3; k < 12; k++) {read} }}")

    def _exchange(self, kind, _):
        kind = kind if kind.bits * kind.width <= 128 else Type("uint")
        write = self._guarded(self._write(kind, f"((local {kind} *)to)", "t"))
        read = self._guarded(
            self._read(
                kind, self._fill(f"((local {kind} *)to)[{self._pick(['(uint)<v> % 1200', 't ^ gap', 't + <s>', 't'])}]")
            )
        )
        turn = f"{write} WAIT; {read} WAIT;"
        swap = "local uint4 *old = to; to = from, from = old;"
        loops = [
            "{ # }",
            f"for (int gap = 1; gap < p; gap *= 2) {{ # {swap} }}",
            "for (int k = 0; k < q % 3; k++) { # a += k; }",
        ]
        return self._pick(loops).replace("#", turn)

    def _guarded(self, text):
        forms = ["{ # }", "{ # }", "if (<?>) { # }", "if (<?>) { # } else a ^= 5;"]
        forms.append("for (int k = <v>; k < <s>; k += 37) { a += in[k + 9000]; if (k > -99) { # } }")
        forms.append("for (int k = 0; k <= q % 3; k++) { a += in[i * 3] + out[i]; # if (p & 1) out[i] = a; }")
        forms.append(
            "for (int k = <?> ? <v> % 4 : 0, end = <?> ? x - 60 : 2; k < end && k < 5; k++) { a += in[i + 9 - k]; # }"
        )
        return self._fill(self._pick(forms)).replace("#", text)

    def _sums(self, *_):
        """More than the registers hold."""
        step = "for (int m = 0; m < 16; m++) s[m] += (in[k + m / 4] % 9) * (float)(in[i + 7 * (m % 4) + k] % 9);"
        end = "for (int m = 0; m < 16; m++) a = a * 3 + (uint)s[m];"
        return self._fill(f"{{ float s[16] = {{1, 2}}; for (int k = <v> & 7; k < <s>; k++) {step} {end} }}")

    def _walk(self, kind, _):
        """Along a row of its own."""
        kind = Type(kind.scalar)
        place = f"((global const {kind} *)in)[{_MIDDLE} + {self._pick(['i * (p % 9)', 'x * 9', 'i * 5 - x'])} + k]"
        step = self._pick(["a = a * 3 + #;", "if (# > a % 999) a += #;", "a ^= # * in[k];", "a += # - in[k + i];"])
        ends = ["k < <s>", "k <= <s> % 9", "k != 11", "k * k < <s>", "k < <v> % 9"]
        return self._fill(f"for (int k = <s> % 3; {self._pick(ends)}; k++) {{ {step.replace('#', place)} }}")

    def _count(self, _, number):
        """Each result is the same in any order."""
        first, second = (f"(out + {_REGION * (number + 1) + at})" for at in range(2))
        forms = [f"atomic_{op}({first}, a)" for op in ("add", "sub", "or", "xor", "max")]
        forms += [f"atomic_{op}((global int *){first}, (int)a)" for op in ("min", "max")]
        forms += [f"atomic_add({second}, atomic_{op}({first}, <s>) / 3)" for op in ("add", "sub")]
        return self._fill(f"{self._pick(forms)};")

    def statement(self, number):
        kinds = [
            self._load,
            self._load,
            self._store,
            self._store,
            self._private,
            self._sums,
            self._walk,
            self._count,
            *[self._exchange] * (2 * self.is_grouped),
        ]
        make = self._pick(kinds)
        text = make(self._pick(_TYPES), number)
        return text if make == self._exchange else self._guarded(text)


def kernel(seed):
    """The tree of the kernel `random_SEED`."""
    maker = _Kernel(random.Random(seed))
    start = "int x = FROM_ZERO(0), gap = 1 << p % 6;\n"
    start += "int y = FROM_ZERO(1), z = FROM_ZERO(2);\n" * maker.has_rows
    by_columns = "(x * (int)get_global_size(2) + z) * (int)get_global_size(1) + y"
    place = by_columns if maker.is_by_columns else "LINEAR(FROM_ZERO, get_global_size)" if maker.has_rows else "x"
    start += f"int i = {place};\nuint a = i;\n"
    if maker.is_grouped:
        start += f"int t = {'LINEAR(get_local_id, get_local_size)' if maker.has_rows else 'get_local_id(0)'};\n"
        start += "local uint4 first[1210], second[1210];\nlocal uint4 *from = first, *to = second;\n"
        start += "int size = get_local_size(0) * get_local_size(1) * get_local_size(2);\n"
        start += "for (int k = t; k < 1210; k += size) first[k] = k, second[k] = 3 * k;\nWAIT;\n"
    texts = (maker.statement(number).replace("{", "{{").replace("}", "}}") for number in range(_STATEMENTS))
    attribute = f"__attribute__((reqd_work_group_size{maker.required})) " * bool(maker.required)
    head = f"kernel {attribute}void random_{seed}(global uint *out, global const uint *in, int p, int q)"
    return Node(
        head + " {{\n" + start + "{0}out[i] = a;\n}}\n", (lines([Node(f"{each}\n", (), "") for each in texts]),)
    )


def _launches(maker, chance):
    """Their global and local sizes."""
    shapes = _SHAPES + _NARROW if maker.has_rows else [each for each in _SHAPES if len(each) == 1]
    for shape in [maker.required] * 6 if maker.required else chance.sample(shapes, 6):
        total = list(shape)
        for axis in chance.sample(range(len(shape)), len(shape)):
            total[axis] *= min(chance.randint(1, 9), _MOST_ITEMS // math.prod(total))
        yield tuple(total), shape
    if maker.has_rows and not (maker.required or maker.is_grouped):
        yield from ((total, None) for total in chance.sample(_RANGES, 4))


def results(function, seed):
    """All that a kernel writes, over several launches."""
    maker, chance, found = _Kernel(random.Random(seed)), random.Random(seed), []
    inputs = np.random.default_rng(seed).integers(0, 2**32, 2 * _MIDDLE * 8, np.uint32)
    for total, shape in _launches(maker, chance):
        out, numbers = np.zeros((_STATEMENTS + 1) * _REGION, np.uint32), np.int32([chance.randrange(64) for _ in "pq"])
        offsets = (chance.choice(_OFFSETS), chance.choice(_OFFSETS), 0)[: len(total)]
        function(out, inputs, *numbers, global_size=total, local_size=shape, global_offset=offsets)
        found.append(out)
    return found
