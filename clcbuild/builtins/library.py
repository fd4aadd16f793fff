"""Finds the built-ins that a program needs, in layers of overrides over the generic library."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from clcbuild.errors import BuildError
from clcbuild.ir import Function, Module, unquote
from clcbuild.mangling import demangle, split_symbol
from clcbuild.options import CPP_SUFFIX
from clcbuild.signatures import TWIN
from clcbuild.source import provided_names
from clcbuild.target import Spec

#: Functions that the library calls and the host supplies, in `clcbuild.entry`.
HOST_PRIMITIVES = frozenset({"__clc_context", "__clc_group_scratch", "__clc_group_turn", "__clc_is_ragged"})

PROJECT, PLUGIN, GENERIC = "project", "plugin", "generic"
"""The owners of layers, besides the target."""


class Part(NamedTuple):
    """A library file, with the macros that select what it defines."""

    path: Path
    defines: tuple[tuple[str, str], ...] = ()

    def heading(self) -> str:
        return "".join(f"#define {name} {value}\n" for name, value in self.defines)


class Index:
    """The .cl files below a folder, by the names in their `// Provides:` lines.

    A name may be a regular expression. If that has named groups, the file is compiled once for each
    function that is needed, with the groups as macros and the function's name as `CLC_NAME`.
    A file with no such line may define anything, and is compiled for every program.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.names: dict[str, list[Path]] = {}
        self.patterns: list[tuple[str, Path]] = []
        self.unlisted: list[Path] = []
        self.named_files: dict[str, Path] = {}
        """Those with plain names, by their path in the folder."""
        for parent, subfolders, files in os.walk(folder):
            subfolders.sort()
            for name in sorted(files):
                if name.endswith((".cl", CPP_SUFFIX)) and not name.startswith("."):
                    self._add(Path(parent, name))

    def _add(self, path: Path) -> None:
        words = provided_names(path)
        if not words:
            self.unlisted.append(path)
        for word in words:
            if word.isidentifier():
                self.names.setdefault(word, []).append(path)
            else:
                self.patterns.append((word, path))
        if any(map(str.isidentifier, words)):
            self.named_files[self.relative(path)] = path

    def relative(self, path: Path) -> str:
        return str(path).removeprefix(str(self.folder))

    def parts(self, name: str) -> Iterator[Part]:
        """Where a function of this name may be defined."""
        yield from map(Part, self.unlisted)
        yield from self.named_parts(name)

    def named_parts(self, name: str) -> Iterator[Part]:
        yield from map(Part, self.names.get(name, []))
        for pattern, path in self.patterns:
            # Compiling every pattern would cost more than the rest of a small build's linking.
            if name.startswith(_literal_start(pattern)) and (match := re.fullmatch(pattern, name)):
                groups = [(group, text) for group, text in match.groupdict().items() if text is not None]
                yield Part(path, (("CLC_NAME", name), *groups) if match.re.groupindex else ())


@functools.cache
def _literal_start(pattern: str) -> str:
    return found[0] if (found := re.match(r"\w*(?![?*{])", pattern)) else ""


@dataclass(frozen=True)
class Layer:
    """One folder of built-ins, and how to compile its files for the arch at hand."""

    owner: str
    index: Index
    compile: Callable[[Sequence[Part]], Sequence[Module]]
    """Layers that have the same function can have their files compiled together."""

    def unlisted(self) -> dict[Path, list[str]]:
        """The public symbols of each file that has no `Provides` line."""
        modules = self.compile(list(map(Part, self.index.unlisted)))
        return dict(zip(self.index.unlisted, map(_public, modules), strict=True))

    def names(self) -> set[str]:
        """The built-ins that it defines, with a family as its pattern."""
        defined = {split_symbol(symbol)[0] for symbols in self.unlisted().values() for symbol in symbols}
        families = {re.sub(r"\?P<\w+>|\?:", "", pattern) for pattern, _ in self.index.patterns}
        return {name for name in (*self.index.names, *defined, *families) if not name.startswith("__")}


class Definition(NamedTuple):
    layer: Layer
    part: Part
    module: Module


def find(symbols: Iterable[str], layers: Sequence[Layer]) -> dict[str, Definition]:
    """The strongest definition of each overload that has one. No file is compiled while a stronger one may do."""
    found: dict[str, Definition] = {}
    searches = {symbol: _candidates(split_symbol(symbol)[0], layers) for symbol in symbols}
    while trials := {symbol: place for symbol, places in searches.items() if (place := next(places, None))}:
        modules = _compile([*trials.values(), *_mirrors(trials.values(), layers)])
        for symbol, (layer, part) in trials.items():
            function = modules[layer, part].functions.get(symbol)
            if function and not function.is_internal:
                found[symbol] = Definition(layer, part, modules[layer, part])
                del searches[symbol]
    return found


def _candidates(name: str, layers: Sequence[Layer]) -> Iterator[tuple[Layer, Part]]:
    return ((layer, part) for layer in layers for part in layer.index.parts(name))


def _mirrors(places: Iterable[tuple[Layer, Part]], layers: Sequence[Layer]) -> Iterator[tuple[Layer, Part]]:
    """Overrides at the same path as a file. Its functions probably call them, and one clang can compile both."""
    for layer, part in places:
        for stronger in layers[: layers.index(layer)]:
            mirror = stronger.index.named_files.get(layer.index.relative(part.path))
            if mirror and stronger.compile is layer.compile:
                yield stronger, Part(mirror)


def _compile(places: Iterable[tuple[Layer, Part]]) -> dict[tuple[Layer, Part], Module]:
    groups: dict[Callable[[Sequence[Part]], Sequence[Module]], list[tuple[Layer, Part]]] = {}
    for layer, part in dict.fromkeys(places):
        groups.setdefault(layer.compile, []).append((layer, part))
    modules: dict[tuple[Layer, Part], Module] = {}
    for compile_parts, group in groups.items():
        modules.update(zip(group, compile_parts([part for _, part in group]), strict=True))
    return modules


def overloads(name: str, layers: Sequence[Layer]) -> dict[str, Definition]:
    """The strongest definition of each overload of a name."""
    places = list(_candidates(name, layers))
    modules = _compile(places)
    return {
        symbol: Definition(*place, modules[place])
        for place in reversed(places)
        for symbol in _public(modules[place])
        if split_symbol(symbol)[0] == name
    }


def _public(module: Module) -> list[str]:
    return [name for name, function in module.functions.items() if not function.is_internal]


def needs(program: Module) -> tuple[str, ...]:
    """The symbols that a program's functions name, and that it does not define."""
    declared = program.declared()
    return tuple(sorted(symbol for symbol in program.reachable(program.functions) if symbol in declared))


def select(symbols: Iterable[str], layers: Sequence[Layer], spec: Spec) -> list[str]:
    """The IR of the library functions that `symbols` lead to, and of no others: one text for each file."""
    supplied = HOST_PRIMITIVES | spec.target.primitives
    needed = dict.fromkeys(symbols, "")  # Each with the built-in that calls it.
    chosen: dict[int, tuple[Module, set[str], dict[str, None]]] = {}
    missing, done = [], 0
    while pending := list(needed)[done:]:
        done = len(needed)
        wanted = [symbol for symbol in pending if symbol not in supplied]
        found = find((each for each in wanted if split_symbol(each)[0] not in spec.arch.unsupported), layers)
        for symbol in wanted:
            if symbol not in found:
                missing.append(_undefined(symbol, needed[symbol], spec))
                continue
            module = found[symbol].module
            _, outside, kept = chosen.get(id(module)) or chosen.setdefault(id(module), (module, module.declared(), {}))
            # A public function of the same file is looked up afresh, since it may be overridden.
            for name in module.reachable([symbol], through=_is_internal):
                function = module.functions.get(name)
                if name == symbol or (function and function.is_internal):
                    kept[name] = None
                elif function or name in outside:
                    needed.setdefault(name, symbol)
    if missing:
        raise BuildError("\n".join(missing))
    return [str(module.extract(kept)) for module, _, kept in chosen.values()]


def _is_internal(function: Function) -> bool:
    return function.is_internal


def _undefined(symbol: str, caller: str, spec: Spec) -> str:
    name = demangle(unquote(symbol).removeprefix(TWIN))
    if split_symbol(symbol)[0] in spec.arch.unsupported:
        return f"error: {spec.target.name} does not support {name}"
    return f"error: undefined reference to '{name}'" + (f", called by '{demangle(caller)}'" if caller else "")
