"""What a kernel asks of its sub-groups."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from clcbuild.mangling import split_symbol

if TYPE_CHECKING:
    from clcbuild.ir import Module
    from clcbuild.signatures import Kernel

__all__ = ["own_functions", "required_size", "sees_sub_groups"]

_BUILT_INS = re.compile(
    r"sub_group_(all|any|barrier|elect|rotate|broadcast(_first)?|(reduce|scan_(in|ex)clusive)_(add|min|max)|"
    r"shuffle(_xor|_up|_down)?|(inverse_)?ballot\w*|(non_uniform|clustered)_\w+)|get_\w*sub_group\w+"
)


def sees_sub_groups(symbol: str) -> bool:
    """Whether it is a built-in whose result depends on them. A program's own `sub_group_sum` is not."""
    name, parameters = split_symbol(symbol)
    return bool(parameters and _BUILT_INS.fullmatch(name))


def own_functions(module: Module, kernel: Kernel) -> list[str]:
    """The symbols that a kernel leads to, without what the collective built-ins among them call in turn."""

    def is_collective(symbol: str) -> bool:
        name, parameters = split_symbol(symbol)
        return sees_sub_groups(symbol) or (bool(parameters) and name.startswith("work_group_"))

    return module.reachable([kernel.function], through=lambda function: not is_collective(function.name))


def required_size(module: Module, kernel: Kernel) -> int | None:
    """That of its `intel_reqd_sub_group_size`, unless it calls no sub-group function and so cannot tell."""
    reference = module.functions[kernel.function].attachments.get("intel_reqd_sub_group_size")
    node = module.node(reference) if reference else None
    if node and any(map(sees_sub_groups, own_functions(module, kernel))):
        return node.items[0].integer
    return None
