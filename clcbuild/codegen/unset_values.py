"""Lets a work-item give a broadcast or a shuffle a variable that only the sender has set.

Clang marks every argument `noundef`. From `if (is_first) base = ...; broadcast(base)` LLVM would so conclude that
every work-item is the first.
"""

from __future__ import annotations

import re
from dataclasses import replace

from clcbuild.ir import Builder, Instruction, Module

_EXCHANGES = re.compile(r"_Z\d+(?:sub|work)_group_\w*?(?:broadcast|shuffle|rotate)")
_PROMISE = "noundef"


def allow_in_exchanges(module: Module) -> None:
    """Drop the mark on the way to those functions, and within them."""
    if not (exchanges := list(filter(_EXCHANGES.match, module.functions))):
        return
    for name in module.functions.keys() & {*module.users(exchanges), *module.reachable(exchanges)}:
        function = module.functions[name].rewrite(_without_promises, "call")
        parameters = tuple(each.with_attributes(without=(_PROMISE,)) for each in function.parameters)
        module.add(replace(function, parameters=parameters))


def _without_promises(call: Instruction, _: Builder) -> Instruction | None:
    kept = tuple(tuple(word for word in words if word != _PROMISE) for words in call.argument_attributes)
    return None if kept == call.argument_attributes else replace(call, argument_attributes=kept)
