"""Modules. What is not a function's definition stays as its line of text, and is read when it is asked for."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace

from clcbuild.ir import syntax
from clcbuild.ir.functions import Function, Visitor
from clcbuild.ir.instructions import Instruction
from clcbuild.ir.nodes import Node
from clcbuild.ir.syntax import NAME
from clcbuild.ir.types import Type, pointer
from clcbuild.ir.variables import Variable

#: Gives a line that is no comment, with what it defines or declares, if anything.
_LINE = re.compile(
    rf"^(?=[^;\n])((?:(?:attributes |target )?([@%!#]?{NAME}) = |declare [^@\n]*(@{NAME}))?.*)", re.MULTILINE
)
_ASSEMBLY = "module asm "


class Module:
    """A unit of IR. `extract`, `pruned`, `substituted` and `only_types` return a new one, and leave it as it is."""

    def __init__(self, lines: Mapping[str, str] | None = None, functions: Mapping[str, Function] | None = None) -> None:
        self._lines = dict(lines or {})
        self.functions = dict(functions or {})
        """Those that it defines, by name."""

    @classmethod
    def parse(cls, text: str) -> Module:
        """Read IR that is laid out as LLVM prints it."""
        if text.startswith("define "):
            text = f"\n{text}"
        spans, others, end = [], [], 0  # Positions, since copies of a large text would take much memory.
        while (start := text.find("\ndefine ", end)) >= 0:
            others.append(text[end:start])
            opening, end = text.index("\n", start + 1), text.index("\n}", start) + 2
            spans.append((slice(start + len("\ndefine "), opening - len(" {")), slice(opening + 1, end - 1)))
        found = enumerate(_LINE.findall("\n".join([*others, text[end:]])))
        module = cls({defined or declared or f"line {at}": line for at, (line, defined, declared) in found})
        groups = module._groups()
        for header, body in spans:
            module.add(Function.parse(text[header], text[body], groups))
        return module

    def __str__(self) -> str:
        return "\n".join([*self._lines.values(), "", *map(str, self.functions.values())])

    def add(self, new: Function | Variable) -> None:
        """Define or declare something, in place of any of its name."""
        if isinstance(new, Function) and not new.is_declaration:
            self.functions[new.name] = new
            self._lines.pop(f"@{new.name}", None)
        else:
            self._lines[f"@{new.name}"] = str(new).rstrip()

    def remove(self, name: str) -> bool:
        """Drop a function, a declaration or a variable. Returns whether there was one."""
        return bool(self.functions.pop(name, None) or self._lines.pop(f"@{name}", None))

    def rewrite(self, visit: Visitor, *selectors: str) -> None:
        """`Function.rewrite` on every function. Those that `visit` adds are not visited."""
        for function in list(self.functions.values()):
            if (changed := function.rewrite(visit, *selectors)) is not function:
                self.add(changed)

    def find(self, *selectors: str) -> Iterator[Instruction]:
        """`Function.find` on every function."""
        return (each for function in self.functions.values() for each in function.find(*selectors))

    @property
    def variables(self) -> dict[str, Variable]:
        found = (Variable.parse(line) for line in self._lines.values() if line[0] == "@")
        return {variable.name: variable for variable in found if variable}

    @property
    def aliases(self) -> dict[str, str]:
        """The text of the address that each stands for."""
        lines = ((key[1:], syntax.fields(line)) for key, line in self._lines.items() if line[0] == "@")
        found = {name: " ".join(fields[1]) for name, fields in lines if "alias" in fields[0]}
        return {name: re.sub(r"^ptr (addrspace\(\d+\) )?", "", text) for name, text in found.items()}

    @property
    def links(self) -> dict[str, tuple[str, ...]]:
        """The aliases, and the variables whose values name anything, each with the symbols that it names."""
        values = ((key[1:], line[len(key) :]) for key, line in self._lines.items() if line[0] == "@")
        return {name: named for name, value in values if "@" in value and (named := syntax.symbols(value))}

    @property
    def declarations(self) -> dict[str, Function]:
        """The functions that it only declares."""
        headers = (line.removeprefix("declare ") for line in self._lines.values() if line.startswith("declare "))
        groups = self._groups()
        return {each.name: each for each in (Function.parse(header, "", groups) for header in headers)}

    def symbols(self) -> list[str]:
        """The names of all its functions, declarations and variables."""
        return [*self.functions, *(key[1:] for key in self._lines if key[0] == "@")]

    def declared(self) -> set[str]:
        """The functions and variables that it does not define, apart from LLVM's intrinsics."""
        lines = ((key, line) for key, line in self._lines.items() if key[0] == "@" and not key.startswith("@llvm."))
        return {key[1:] for key, line in lines if line.startswith(("declare ", f"{key} = external "))}

    @property
    def types(self) -> dict[Type, Type]:
        """The struct behind each name."""
        return {
            Type(key): Type(line[len(key) :].removeprefix(" = type "))
            for key, line in self._lines.items()
            if key[0] == "%"
        }

    def resolve(self, kind: Type) -> Type:
        """The struct behind a name, and any other type itself."""
        return Type(self._lines[kind][len(kind) :].removeprefix(" = type ")) if kind.kind == "named" else kind

    def only_types(self) -> Module:
        return Module({key: line for key, line in self._lines.items() if key[0] == "%"})

    @property
    def layout(self) -> list[str]:
        """The parts of its data layout, such as `n16:32:64`."""
        return self._lines["datalayout"].split('"')[1].split("-") if "datalayout" in self._lines else []

    @layout.setter
    def layout(self, parts: Iterable[str]) -> None:
        others = {key: line for key, line in self._lines.items() if key != "datalayout"}
        self._lines = {"datalayout": f'target datalayout = "{"-".join(parts)}"', **others}

    @property
    def assembly(self) -> list[str]:
        """The lines of inline assembly that it has outside its functions."""
        return [syntax.unquote(line[len(_ASSEMBLY) :]) for line in self._lines.values() if line.startswith(_ASSEMBLY)]

    @assembly.setter
    def assembly(self, lines: Iterable[str]) -> None:
        self._lines = {key: line for key, line in self._lines.items() if not line.startswith(_ASSEMBLY)}
        self._lines |= {f"assembly {at}": _ASSEMBLY + syntax.quote(line) for at, line in enumerate(lines)}

    @property
    def stack_pointer(self) -> Type:
        """The type of an `alloca`."""
        return pointer(next((int(part[1:]) for part in self.layout if part.startswith("A")), 0))

    def _groups(self) -> dict[str, tuple[str, ...]]:
        return {key: _read_group(line) for key, line in self._lines.items() if key[0] == "#"}

    def attributes(self, words: Iterable[str]) -> tuple[str, ...]:
        """A call's attributes, with each group spelled out."""
        return tuple(each for word in words for each in (_read_group(self._lines[word]) if word[0] == "#" else [word]))

    def drop_attributes(self, *starts: str) -> None:
        """From its functions, and from the groups that calls and declarations name."""
        for key, words in self._groups().items():
            kept = [word for word in words if not word.startswith(starts)] or ['"none"']  # No group may be empty.
            self._lines[key] = f"attributes {key} = {{ {' '.join(kept)} }}"
        for function in list(self.functions.values()):
            self.add(function.with_attributes(without=starts))

    def node(self, reference: str) -> Node | None:
        """The metadata behind `!7` or `!llvm.module.flags`, or a node that is written in place."""
        if reference in self._lines:
            return Node.parse(self._lines[reference].partition(" = ")[2])
        return Node.parse(reference) if reference.endswith((")", "}")) else None

    def new_reference(self) -> str:
        """A number that no metadata has yet, for `set_node`."""
        return f"!{1 + max((int(key[1:]) for key in self._lines if key[0] == '!' and key[1:].isdigit()), default=-1)}"

    def set_node(self, reference: str, node: Node) -> None:
        self._lines[reference] = f"{reference} = {node}"

    def reachable(self, roots: Iterable[str], through: Callable[[Function], bool] | None = None) -> list[str]:
        """`roots` and all that they name, in turn; `through` limits the other functions that are looked into."""
        found = list(dict.fromkeys(roots))
        root_count, seen = len(found), set(found)
        for index, name in enumerate(found):
            function = self.functions.get(name)
            if function and (index < root_count or through is None or through(function)):
                found += [other for other in function.references if other not in seen]
                seen.update(function.references)
        return found

    def users(self, names: Iterable[str]) -> Iterator[str]:
        """The functions that name any of `names`, directly or through others."""
        callers: dict[str, list[str]] = {}
        for function in self.functions.values():
            for name in function.references:
                callers.setdefault(name, []).append(function.name)
        pending, seen = list(names), set()
        while pending:
            for caller in callers.get(pending.pop(), ()):
                if caller not in seen:
                    seen.add(caller)
                    pending.append(caller)
                    yield caller

    def extract(self, names: Iterable[str]) -> Module:
        """A module that defines only `names`, and declares the other functions that they call."""
        part = Module(self._lines, {name: self.functions[name] for name in names})
        called = {name for function in part.functions.values() for name in function.references}
        for name in sorted(called & self.functions.keys() - part.functions.keys()):
            part.add(self.functions[name].declaration())
        return part

    def pruned(self) -> Module:
        """Without what its functions do not lead to, and numbered afresh: the same text wherever they came from."""
        numbers: dict[str, str] = {}
        needed: dict[str, None] = {}

        @functools.cache
        def visit(name: str) -> str:
            if name not in self._lines:
                return name
            needed[name] = None
            return numbers.setdefault(name, f"{name[0]}{len(numbers)}") if name[0] in "!#" else name

        always = (line for key, line in self._lines.items() if key[0] not in "@%" and not key[1:].isdigit())
        start = [syntax.map_references(line, visit) for line in always]
        functions = [syntax.map_references(str(function), visit) for function in self.functions.values()]
        kept: list[str] = []
        while len(kept) < len(needed):
            kept += [syntax.map_references(self._lines[name], visit) for name in list(needed)[len(kept) :]]
        kept.sort(key=lambda line: not line.startswith("%"))  # A variable's type must be known before it.
        return Module.parse("\n".join([*start, *kept, *functions]))

    def substituted(self, changes: Mapping[str, str]) -> Module:
        """With other text wherever it has one of these: `@symbol`, `%type` or `addrspace(4)`. Strings stay as they are.

        That renames a thing, or, once it is removed, puts a constant in its place.
        """
        return Module.parse(syntax.substituted(str(self), changes)) if changes else self

    def with_literal_types(self, names: Collection[Type]) -> Module:
        """With each of these named structs spelled out. None may hold another."""
        if not names:
            return self
        rest = Module({key: line for key, line in self._lines.items() if key not in names}, self.functions)
        return rest.substituted({name: self.resolve(name) for name in names})

    def without_comdats(self) -> Module:
        """Without the groups by which a linker picks one of several definitions."""
        plain = Module({key: line for key, line in self._lines.items() if line[0] != "$"})
        for function in self.functions.values():
            plain.add(function.with_attributes(without=("comdat",)))
        for variable in self.variables.values():
            kept = tuple(each for each in variable.trailers if not each.startswith("comdat"))
            plain.add(replace(variable, trailers=kept))
        return plain

    def with_bfloat_as_bits(self) -> Module:
        """With `i16` for each `bfloat`. That is valid once no instruction computes with one."""
        return Module.parse(syntax.bfloat_as_bits(str(self)))


@functools.lru_cache(maxsize=1024)
def _read_group(line: str) -> tuple[str, ...]:
    return tuple(syntax.words(line[line.index("{") + 1 : line.rindex("}")]))
