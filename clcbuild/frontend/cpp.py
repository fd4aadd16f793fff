"""C++ for OpenCL: what clang is told for it, and how its IR is made like that of OpenCL C."""

import re
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace

from clcbuild.errors import BuildError
from clcbuild.ir import Builder, Function, Instruction, Module, Value, expression, unquote
from clcbuild.mangling import demangle
from clcbuild.options import CPP_STANDARD

FLAGS = (
    "-cl-ext=+__cl_clang_non_portable_kernel_param_types",  # Without it, no kernel takes a pointer to a template.
    "-fc++-static-destructors=none",  # A program never ends.
    "-fno-strict-return",  # As in C, a function that forgets its result still returns.
)
_GUARD, _INITIALISER = "_ZGV", "__cxx_global_var_init"
_COPY = re.compile(r"^__const\.|\.const$")


def is_chosen(flags: Sequence[str]) -> bool:
    return f"-cl-std={CPP_STANDARD}" in flags


def as_plain_c(module: Module) -> Module:
    """The module with each template's instances and each inline definition as a `static` one."""
    if names := sorted(set(_constructed(module))):
        raise BuildError("\n".join(map(_refusal, names)))
    module = module.without_comdats()
    tables = {name for name in module.variables if _COPY.search(unquote(name))}
    for function in list(module.functions.values()):
        if not tables.isdisjoint(function.references):
            function = _reading_in_place(function, tables)
        module.add(function.with_linkage("internal") if function.is_shared else function)
    for variable in module.variables.values():
        if any(flag.startswith(("linkonce", "weak_odr")) for flag in variable.flags):
            module.add(variable.with_linkage("internal"))
    return module


def _reading_in_place(function: Function, tables: Set[str]) -> Function:
    """Clang reads a `constexpr` array from a copy in constant memory, through a cast to the array's own address space.

    No GPU has that cast, so the reads stay in constant memory.
    """
    moved: dict[Value, Value] = {}

    def visit(old: Instruction, builder: Builder) -> Instruction:
        def uncast(address: Value) -> Value:
            nested = None if tables.isdisjoint(address.symbols) else expression(address)
            if nested is None:
                return moved.get(address, address)
            return uncast(nested.operands[0]) if nested.op == "addrspacecast" else builder.add(visit(nested, builder))

        new = old.map_operands(uncast)
        if new.operands == old.operands or new.op == "load":
            return new
        if new.op == "call":
            return replace(new, callee="llvm.memcpy")
        new = replace(new, type=new.operands[0].type)
        if new.name:
            moved[old.result] = new.result
        return new

    return function.rewrite(visit, "getelementptr", "load", "@llvm.memcpy*")


def _constructed(module: Module) -> Iterator[str]:
    """The variables whose first value comes from code."""
    variables = module.variables
    yield from (f"_Z{name.removeprefix(_GUARD)}" for name in variables if name.startswith(_GUARD))
    for name, function in module.functions.items():
        if name.startswith(_INITIALISER):
            written = [each for each in function.references if each in variables and not each.startswith(_GUARD)]
            yield from written[-1:]


def _refusal(symbol: str) -> str:
    return (
        f"error: nothing would run the code that initialises '{demangle(unquote(symbol))}'; give it a constant value "
        "or a `constexpr` constructor, or set it in a kernel"
    )
