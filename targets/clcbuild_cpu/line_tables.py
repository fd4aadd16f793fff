"""Keeps source lines, for debuggers and profilers, through the passes that copy and rebuild functions.

LLVM wants each function to have a scope of its own, which all its instructions' locations lead back to. So functions
lose their scopes before those passes, which leaves the locations as mere marks, and get new ones after the optimiser.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace

from clcbuild.ir import Builder, Function, Instruction, Module, Node, quote

_Fields = dict[str, str]


def detach(module: Module) -> None:
    for function in list(module.functions.values()):
        module.add(function.with_attachments({key: node for key, node in function.attachments.items() if key != "dbg"}))


def attach(module: Module) -> None:
    """A helper gets its own scope back. Any other function gets a new one, in which the user's count as inlined."""
    add = _adder(module)

    def with_scope(function: Function, outermost: str) -> Function:
        while "unit" not in (model := _fields(module, outermost)):  # It is a part of a function.
            outermost = model["scope"]
        is_own = model.get("name") == quote(function.name)
        names = dict.fromkeys(("name", "linkageName"), quote(function.name))
        scope = outermost if is_own else add("DISubprogram", model | names)
        start = add("DILocation", {"line": model.get("line", "0"), "scope": scope})

        @functools.cache
        def within(location: str) -> str:
            if is_own or not location:
                return location or start
            fields = _fields(module, location)
            return add("DILocation", fields | {"inlinedAt": within(fields.get("inlinedAt", ""))})

        return _relocated(function, within).with_attachments({**function.attachments, "dbg": scope})

    for function in list(module.functions.values()):
        if scopes := list(_scopes(function, module)):
            module.add(with_scope(function, scopes[-1]))


def taken_back(original: Function, other: Module, module: Module) -> Function:
    """What became of a function of `module` in an `other` one, whose metadata has other numbers."""
    function = other.functions[original.name]
    if module.node("!llvm.dbg.cu") is None:
        return function
    add, scopes = _adder(module), {_identity(module, scope): scope for scope in _scopes(original, module)}

    @functools.cache
    def copied(location: str) -> str:
        fields = _fields(other, location)
        if not (scope := fields and scopes.get(_identity(other, fields["scope"]))):
            return ""
        caller = copied(fields.pop("inlinedAt", ""))
        return add("DILocation", fields | {"scope": scope} | ({"inlinedAt": caller} if caller else {}))

    return _relocated(function, copied)


def _fields(module: Module, reference: str) -> _Fields:
    node = module.node(reference)
    return dict(node.fields) if node else {}


def _adder(module: Module) -> Callable[[str, _Fields], str]:
    numbers = itertools.count(int(module.new_reference()[1:]))

    def add(kind: str, fields: _Fields) -> str:
        module.set_node(reference := f"!{next(numbers)}", Node(distinct=True, kind=kind, fields=tuple(fields.items())))
        return reference

    return add


def _scopes(function: Function, module: Module) -> Iterator[str]:
    """Of all its locations, each followed by those of its callers."""
    for location in dict.fromkeys(each.attachment("dbg") or "" for each in function.find()):
        while fields := _fields(module, location):
            yield fields["scope"]
            location = fields.get("inlinedAt", "")


def _identity(module: Module, scope: str) -> tuple[str | None, ...]:
    fields = _fields(module, scope)
    return fields.get("name"), fields.get("line"), _fields(module, fields.get("file", "")).get("filename")


def _relocated(function: Function, new_location: Callable[[str], str]) -> Function:
    """Loops lose their hints, which hold locations too, and have served by now."""

    def move(old: Instruction, builder: Builder) -> Instruction:
        builder.location = new_location(old.attachment("dbg") or "") or None
        return replace(old, metadata=tuple(each for each in old.metadata if each[0] not in ("dbg", "llvm.loop")))

    return function.rewrite(move)
