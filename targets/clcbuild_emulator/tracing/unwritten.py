"""Finds the local variables that are read and never written. The optimiser removes them, with their reads."""

from __future__ import annotations

from collections.abc import Iterator

from clcbuild.ir import Function, Instruction, Module

_PASSING_ON = ("getelementptr", "addrspacecast", "bitcast", "phi", "select")


def reads(module: Module, kernel: str) -> Iterator[tuple[str, Instruction]]:
    """Each such variable of a kernel, with one of its reads."""
    reached = module.reachable([kernel])
    own = [module.functions[name] for name in reached if name in module.functions]
    own = [function for function in own if "dbg" in function.attachments]
    for name, variable in module.variables.items():
        if variable.space == 3 and variable.initialiser and name in reached:
            direct = [
                (function, each)
                for function in own
                if name in function.references
                for each in function.find()
                if any(name in operand.symbols for operand in each.operands)
            ]
            if read := _only_read(module, direct, name):
                yield name, read


def _only_read(module: Module, uses: list[tuple[Function, Instruction]], name: str) -> Instruction | None:
    """`uses` grows to hold those of every pointer into the variable."""
    pointers: set[tuple[str, str]] = set()

    def follow(function: Function, pointer: str) -> None:
        if (function.name, pointer) not in pointers:
            pointers.add((function.name, pointer))
            uses.extend((function, each) for each in function.uses(pointer))

    found = None
    for function, use in uses:
        if use.op == "load":
            found = found or (use if any(function.uses(use.name)) and use.attachment("dbg") else None)
        elif use.op in _PASSING_ON:
            follow(function, use.name)
        elif (callee := module.functions.get(use.callee)) and not callee.is_variadic:
            for parameter, operand in zip(callee.parameters, use.operands, strict=True):
                if name in operand.symbols or (function.name, operand.text) in pointers:
                    follow(callee, parameter.name)
        else:
            return None
    return found
