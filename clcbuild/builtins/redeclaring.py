"""Declares a built-in's overloads for a file that defines one of its own.

Clang declares a built-in only while its name is unknown. After the user's `sin(float)`, a call of `sin(double)`
would be converted and go to that, where the vendors' compilers call the built-in.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from clcbuild.builtins import library
from clcbuild.builtins.library import Layer
from clcbuild.errors import BuildError
from clcbuild.frontend import cpp
from clcbuild.frontend.compiler import Compilation, Compiled
from clcbuild.ir import Module
from clcbuild.mangling import parameter_types, split_symbol

ORIGIN = "<built-in overloads>"
"""The file name in errors about the declarations."""
#: After the pragma, `spell_out` has a line for each result type, and then one for each function.
_FIRST_LINE = 4

_WRITTEN = re.compile(r"\b(\w+)\s*\([^;{}()]*\)\s*(?:__attribute__[^;{}]*)?\{")


def compile_with_all_overloads(
    job: Compilation, run_clang: Callable[[Compilation], Compiled], layers: Callable[[], Sequence[Layer]], std: str
) -> tuple[Compiled, Module]:
    """A job's result. It is compiled again, with declarations, if it hides overloads that `layers` have."""

    def run(job: Compilation) -> tuple[Compiled, Module]:
        return (compiled := run_clang(job)), Module.parse(compiled.ir)

    try:
        names, defined = hidden_in_ir((result := run(job))[1])
        if not names:
            return result
    except BuildError as error:
        text = "".join(path.read_text(errors="replace") for path in job.sources) + job.text
        names = _hidden_in_cpp(text, str(error)) if cpp.is_chosen(job.flags) else _hidden_in_source(text)
        defined = set()
        if not names:
            raise
    known = (symbol for name in sorted(names) for symbol in _declarable(list(library.overloads(name, layers())), std))
    symbols = [symbol for symbol in known if symbol not in defined]
    while symbols:
        try:
            return run(replace(job, heading=job.heading + spell_out((each, each, ";") for each in symbols)))
        except BuildError as error:
            if (accepted := _accepted(symbols, str(error))) == symbols:
                raise
        symbols = accepted
    return run(job)  # This `std` has no such built-in, so the name is the user's own.


def hidden_in_ir(module: Module) -> tuple[set[str], set[str]]:
    """The names that a module both overloads and calls, and the symbols that it defines."""
    defined = {symbol.replace("_ZL", "_Z", 1) for symbol in module.functions if symbol.startswith("_Z")}
    if not defined:
        return set(), set()
    named = {symbol for function in module.functions.values() for symbol in function.references}
    called = {split_symbol(symbol)[0] for symbol in named if symbol.startswith("_Z")}
    return called & {split_symbol(symbol)[0] for symbol in defined}, defined


def _hidden_in_source(text: str) -> set[str]:
    """A guess at the same, for source that does not compile."""
    return set(_WRITTEN.findall(text)) if "overloadable" in text else set()


def _hidden_in_cpp(text: str, errors: str) -> set[str]:
    """There every function overloads its name. Clang also declares no built-in for `::name`."""
    missed = re.findall(r"(?:no matching function for call to|no member named) '(\w+)'", errors)
    return {*missed, *_WRITTEN.findall(text)} if missed else set()


def _accepted(symbols: Sequence[str], errors: str) -> list[str]:
    """Those whose declarations gave none of these errors. The library has some that clang lacks under some `std`."""
    found = re.findall(rf"^{ORIGIN}:(\d+):\d+: error: (?:use of undeclared identifier '(\w+)')?", errors, re.MULTILINE)
    places, unknown = {(int(line) - _FIRST_LINE) % len(symbols) for line, _ in found}, {name for _, name in found}
    return [each for at, each in enumerate(symbols) if at not in places and split_symbol(each)[0] not in unknown]


def spell_out(wanted: Iterable[tuple[str, str, str]]) -> str:
    """OpenCL C for overloads of built-ins, whose parameters are `__clc_0` and on.

    Each is given as its symbol, that of a built-in with the same result type, and its `;` or body.
    """
    results: list[str] = []
    functions: list[str] = []
    for symbol, model, ending in wanted:
        # Symbols do not tell result types, so clang is asked for them before any name is declared.
        name, result = split_symbol(symbol)[0], f"__clc_result_{len(results)}"
        types = [kind for kind in parameter_types(symbol) if kind != "void"]
        values = ", ".join(f"*({kind} __private *)0" for kind in parameter_types(model) if kind != "void")
        parameters = ", ".join(f"{kind} __clc_{at}" for at, kind in enumerate(types))
        results.append(f"typedef __typeof__({name}({values})) {result};")
        functions.append(f"{result} __attribute__((overloadable)) {name}({parameters or 'void'}){ending}")
    if not functions:
        return ""
    half = "#if defined(cl_khr_fp16) && !defined(CLC_LIBRARY)\n#pragma OPENCL EXTENSION cl_khr_fp16 : {}\n#endif"
    return "\n".join([f'#line 1 "{ORIGIN}"', half.format("enable"), *results, *functions, half.format("disable"), ""])


def _declarable(symbols: list[str], std: str) -> list[str]:
    """Those that the specification has under `std`. No expression has an image's or a sampler's type."""
    has_generic = std >= "CL2.0" and any("CLgeneric" in symbol for symbol in symbols)
    unwanted = "ocl_|CLglobal|CLlocal|CLprivate" if has_generic else "ocl_|CLgeneric"
    return [symbol for symbol in symbols if not re.search(f"{unwanted}|DF16b|__clc_float8", symbol)]
