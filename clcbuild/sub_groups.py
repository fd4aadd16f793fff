"""What a kernel asks of its sub-groups."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from clcbuild.mangling import split_symbol

if TYPE_CHECKING:
    from clcbuild.ir import Module
    from clcbuild.signatures import Kernel

__all__ = ["own_functions", "required_size"]

_SEES_SUB_GROUPS = re.compile(r"sub_group_\w+|get_\w*sub_group\w+")


def own_functions(module: Module, kernel: Kernel) -> list[str]:
    """The symbols that a kernel leads to, without what the collective built-ins among them call in turn."""

    def is_collective(symbol: str) -> bool:
        name, parameters = split_symbol(symbol)
        return bool(parameters) and bool(_SEES_SUB_GROUPS.fullmatch(name) or name.startswith("work_group_"))

    return module.reachable([kernel.function], through=lambda function: not is_collective(function.name))


def required_size(module: Module, kernel: Kernel) -> int | None:
    """That of its `intel_reqd_sub_group_size`, unless it calls no sub-group function and so cannot tell."""
    reference = module.functions[kernel.function].attachments.get("intel_reqd_sub_group_size")
    node = module.node(reference) if reference else None
    if node and any(_SEES_SUB_GROUPS.fullmatch(split_symbol(each)[0]) for each in own_functions(module, kernel)):
        return node.items[0].integer
    return None
