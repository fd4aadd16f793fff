"""Splits a long program into pieces that are built and cached on their own.

An edit then rebuilds one piece, and a big file spreads over the cores.
"""

import zlib
from collections.abc import Iterator, Sequence

from clcbuild.frontend import attributes
from clcbuild.ir import Module
from clcbuild.signatures import kernel_functions

#: Sizes are lines of unoptimised IR. Each piece costs about as much as 200 more, so short programs stay whole.
_FEWEST_KERNELS, _FEWEST_LINES = 16, 5000
_SHORTEST_PIECE, _LONGEST_PIECE = 200, 400
_LEAST_KERNEL = 64
"""What even an empty kernel costs."""
_LARGE_TABLE = 8192
"""In characters of IR, which is about 300 floats. A smaller table is copied into each piece that reads it."""


def split(module: Module, *, whole: bool) -> Iterator[Module]:
    """Modules that hold the kernels between them, each with only what its own lead to."""
    module = attributes.resolve(module)
    kernels = [function.name for function in kernel_functions(module)]
    sizes = {name: function.size for name, function in module.functions.items()}
    is_short = len(kernels) < 2 or (len(kernels) < _FEWEST_KERNELS and sum(sizes.values()) < _FEWEST_LINES)
    if whole or is_short or has_variables(module):
        yield _piece(module, kernels)
        return
    group: list[str] = []
    filled = 0
    for names in _by_tables(module, kernels):
        size = max(_LEAST_KERNEL, sum(sizes.get(each, 0) for each in module.reachable(names)))
        # Names decide where some pieces end, so adding or editing a kernel moves only the ends near it.
        may_start = zlib.crc32(names[0].encode()) % 3 == 0 and filled >= _SHORTEST_PIECE
        if group and (may_start or filled + size > _LONGEST_PIECE):
            yield _piece(module, group).pruned()
            group, filled = [], 0
        group += names
        filled += size
    yield _piece(module, group).pruned()


def _by_tables(module: Module, kernels: Sequence[str]) -> list[list[str]]:
    """The kernels one by one, except that those which share a large table are together, so that it is shipped once."""
    values = {name: each.initialiser.text for name, each in module.variables.items() if each.initialiser}
    place = {name: index for index, name in enumerate(kernels)}
    together = {name: [name] for name in kernels}
    for table in (name for name, text in values.items() if len(text) > _LARGE_TABLE):
        readers = (name for name in module.users(_leading_to(module, table)) if name in together)
        merged = sorted({each for name in readers for each in together[name]}, key=place.__getitem__)
        together |= dict.fromkeys(merged, merged)
    return [names for name, names in together.items() if name == names[0]]


def _leading_to(module: Module, table: str) -> list[str]:
    """It, and the variables that point to it, directly or through others."""
    found, links = [table], module.links
    for name in found:
        found += [other for other, named in links.items() if name in named and other not in found]
    return found


def alone(module: Module, kernel: str) -> Module | None:
    """A piece with just this kernel, if the module has it and it can do without the others."""
    if has_variables(module) or kernel not in (function.name for function in kernel_functions(module)):
        return None
    return _piece(attributes.resolve(module), [kernel]).pruned()


def has_variables(module: Module) -> bool:
    """Whether it has program-scope ones, which its kernels share."""
    return any(each.space == 1 and not each.is_constant for each in module.variables.values())


def _piece(module: Module, kernels: list[str]) -> Module:
    """The user's helpers are hidden, so that the library never calls one by mistake."""
    blocks = (name for named in module.links.values() for name in named)  # A block's variable names its function.
    piece = module.extract(name for name in module.reachable([*kernels, *blocks]) if name in module.functions)
    for name in piece.functions.keys() - kernels:
        piece.add(piece.functions[name].with_linkage("internal"))
    return piece
