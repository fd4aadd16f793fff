"""The programs of a generated package, and their variants."""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from . import INDEX
from .abi import NUMBER, Parameter
from .arguments import checked_number, require_defines
from .binaries import Binary, read_json
from .compiled import Compiled
from .devices import Devices
from .kernel import Kernel
from .tracing import DYNAMO, is_traced
from .variants import Variant, spell

if TYPE_CHECKING:
    from .choosing import Chooser
    from .families import Family

#: Those whose equal values mean the same variant. It learns the types of dtypes and of scalar classes.
_EXACT_TYPES: set[type] = {int, str}
_RECENT_VARIANTS = 64


class ProgramBase:
    """Kernels by name. Its own attributes start with an underscore, to leave the other names to them."""

    def __init__(
        self, name: str, variants: list[Variant], devices: Devices, finder: tuple[Any, ...], family: Family | None
    ) -> None:
        """`finder` is a function and its first arguments. Given a choice too, it finds the program in any process."""
        self._name, self._variants, self._devices, self._finder = name, variants, devices, finder
        self._family = family if family and family.is_open else None
        """What makes the variants that it lacks."""
        self._define_types = (family or variants[0]).runtime_defines
        self._kernels: dict[str, Kernel] = {}
        self._chosen: dict[tuple[Variant, ...], Self] = {}
        self._recent: dict[tuple[Any, ...], Self] = {}
        # After variant() has given run-time defines: their values, and the program that loads the kernels.
        self._defines: dict[str, Any] = {}
        self._loader: Self | None = None

    def __repr__(self) -> str:
        return f"<program {self._name}: {', '.join(self)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """It is pickled by name, as a function is, so that a process pool or a cluster can be sent it."""
        return self._finder[0], (*self._finder[1:], self._settled() | self._defines)

    def _settled(self) -> dict[str, Any]:
        """The keys that all of its variants have one value for."""
        first, *others = [variant.choice for variant in self._variants] or [{}]
        return {key: value for key, value in first.items() if all(other[key] == value for other in others)}

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys(name for variant in self._variants for name in variant.names))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __contains__(self, name: object) -> bool:
        if any(name in variant.names for variant in self._variants):
            return True
        return isinstance(name, str) and any(variant.has(name) for variant in self._variants)

    def __dir__(self) -> list[str]:
        return ["opencl", "variant", *self]

    def __getitem__(self, name: str) -> Kernel:
        """The kernel of this name, even if that cannot be an attribute."""
        if is_traced():
            from .torch_calls import item

            return item(self, name)  # type: ignore[no-any-return]
        if name not in self._kernels:
            compiled = self._compile(name) if self._loader is None else self._loader[name]._compiled
            self._kernels.setdefault(name, Kernel(self, compiled, self._defines))
        return self._kernels[name]

    def _compile(self, name: str) -> Compiled | Chooser:
        if name not in self and (self._variants or name.startswith("_")):
            raise KeyError(f"the program {self._name!r} has no kernel {name!r}; it has: {', '.join(self) or 'none'}")
        if len(self._variants) > 1:
            from .choosing import Chooser, differ

            if differ(self._variants, name):
                return Chooser(self._name, name, self._variants, lambda variant: self._of(variant)[name]._only)
        variant = self._only_variant()
        return Compiled(f"{self._name}.{name}", variant.signature(name), variant, self._devices)

    def _only_variant(self) -> Variant:
        if len(self._variants) != 1:
            raise TypeError(f"choose a variant first, as in {self._name}.variant(...); {self._choices()}")
        return self._variants[0]

    def opencl(self, context: Any, options: str | Sequence[str] = (), *, route: str = "auto") -> Any:
        """A built `pyopencl.Program`, from a fitting binary or else from the source.

        `route` may insist on `"binary"` or `"source"`. Further build `options` need the source.
        """
        opencl = importlib.import_module(".opencl_program", __package__)  # A plugin adds this module.
        variant = self._only_variant()
        types = variant.runtime_defines
        given = [options] if isinstance(options, str) else list(options)
        if types:
            for name in self:
                require_defines(f"{self._name}.{name}", self[name].signature, self._defines)
        # One that no kernel reads may still be named in a helper.
        defines = {name: (kind, self._defines.get(name, 0)) for name, kind in types.items()}
        return opencl.build(self._name, variant.binaries_for("opencl"), context, given, defines, route)

    def variant(self, /, **choice: Any) -> Self:
        """The build with these values of its `variants` keys, given these values of its run-time defines.

        A dtype stands for its type's name. A key may be left out if the types of a call's arguments can decide it.
        """
        if DYNAMO in sys.modules and is_traced():
            from .torch_calls import variant

            return variant(self, choice, {})  # type: ignore[no-any-return]
        # With other types, equal values may differ: 1 and 1.0, or 0.0 and -0.0.
        if not _EXACT_TYPES.issuperset(map(type, choice.values())) and not all(map(_is_exact, choice.values())):
            return self._variant(choice)
        key = tuple(choice.items())
        if (program := self._recent.get(key)) is None:
            if len(self._recent) >= _RECENT_VARIANTS:
                self._recent.clear()
            program = self._recent[key] = self._variant(choice)
        return program

    def _variant(self, choice: dict[str, Any]) -> Self:
        types = self._define_types
        given = [Parameter(name, NUMBER, f"{types[name]} {name}", types[name]) for name in choice if name in types]
        values = {each.name: checked_number(f"{self._name}.variant", each, choice.pop(each.name)) for each in given}
        choice = {key: self._spelled(key, value) for key, value in choice.items()}
        loader = (self if self._loader is None else self._loader)._choose(choice)
        if not given and not self._defines:
            return loader
        if not isinstance(loader, ProgramBase):  # It is on another runtime.
            return loader.variant(**self._defines | values)
        program = self._like(loader._variants)
        program._defines = self._defines | values
        program._loader = loader
        return program

    def _spelled(self, key: str, value: Any) -> Any:
        """For a dtype, the name that the variants have for its type."""
        if isinstance(value, int | float | str):
            return value
        from .dtypes import type_name

        if (name := type_name(value)) is None:
            return value
        in_words = f"unsigned {name[1:]}" if name.startswith("u") else name
        listed = self._family.axes.get(key, ()) if self._family else [each.choice.get(key) for each in self._variants]
        return in_words if in_words in listed else name

    def _choose(self, choice: Mapping[str, Any]) -> Self:
        if not choice:
            return self
        fitting = [
            variant
            for variant in self._variants
            if all(key in variant.choice and variant.choice[key] == value for key, value in choice.items())
        ]
        if not fitting and self._family:
            if (other := self._family.elsewhere({**self._settled(), **choice})) is not None:
                return other  # type: ignore[no-any-return]
            fitting = self._family.completions(self._name, {**self._settled(), **choice})
        if not fitting or (len(fitting) > 1 and not _differ_in_types(fitting)):
            problem = "is more than one variant" if fitting else "was not built"
            raise ValueError(f"{self._name}.variant({spell(choice)}) {problem}; {self._choices()}")
        return self if len(fitting) > 1 and fitting == self._variants else self._of(*fitting)

    def _of(self, *variants: Variant) -> Self:
        """The program that has these variants alone."""
        if variants not in self._chosen:
            self._chosen.setdefault(variants, self._like(list(variants)))
        return self._chosen[variants]

    def _like(self, variants: list[Variant]) -> Self:
        return type(self)(self._name, variants, self._devices, self._finder, self._family)

    def _choices(self) -> str:
        built = "built: " + ("; ".join(f"({spell(variant.choice)})" for variant in self._variants) or "none")
        built += f"; on demand: any {', '.join(self._family.axes)}" if self._family else ""
        defines = ", ".join(self._define_types)
        return f"{built}; run-time defines: {defines}" if defines else built


def _is_exact(value: Any) -> bool:
    """Whether what equals it also means the same, as with dtypes and the scalar classes that stand for them."""
    kind = type(value)
    if isinstance(value, type) or any(base.__name__ == "dtype" for base in kind.__mro__):
        _EXACT_TYPES.add(kind)
    return kind in _EXACT_TYPES


def _differ_in_types(variants: Sequence[Variant]) -> bool:
    from .choosing import differ

    return any(differ(variants, name) for variant in variants for name in variant.names)


def _find(name: str, choice: Mapping[str, Any]) -> Any:
    return sys.modules[__name__.removesuffix("._runtime.programs")].programs[name].variant(**choice)


class Program(ProgramBase):
    """One translation unit. Each kernel is an attribute, and iterating gives their names."""

    # The stubs leave this out, so that a misspelled kernel is a type error.
    def __getattr__(self, name: str) -> Kernel:
        if name.startswith("__") or name == "_variants":
            raise AttributeError(name)
        if is_traced():
            return self[name]
        try:
            kernel = self.__dict__[name] = self[name]
        except KeyError as error:
            raise AttributeError(*error.args) from None
        return kernel


class Programs(Mapping[str, Program]):
    """A mapping of every program by name, also of those whose names cannot be attributes."""

    def __init__(self, package: str, project: Any = None) -> None:
        """With a `project`, which `_freshness.refresh` returns, what is out of date is compiled as it is used."""
        index = read_json(package, INDEX)
        self._folders = {name: os.path.join(package, folder) for name, folder in index["programs"].items()}
        self._names, kinds, self._demand = dict.fromkeys(self._folders), index["drivers"], None
        if project or index.get("on_demand"):
            from .package_demand import PackageDemand

            self._demand = demand = PackageDemand(package, index, project)
            self._folders = {name: folder for name, folder in self._folders.items() if demand.is_built(name)}
            self._names, kinds = dict.fromkeys(demand.names()), demand.kinds()
        self.devices = Devices(kinds, self._all_binaries, self._demand)
        self._built: dict[str, list[Variant]] = {}
        self._loaded: dict[str, Program] = {}
        if hasattr(getattr(sys.modules.get("torch"), "Tag", None), "pt2_compliant_tag"):
            importlib.import_module(".torch_operator", __package__)  # A saved graph needs it before any call.

    def __getitem__(self, name: str) -> Program:
        if is_traced():
            from .torch_calls import item

            return item(self, name)  # type: ignore[no-any-return]
        if name not in self._loaded:
            if name not in self._names:
                raise KeyError(f"there is no program {name!r}; there is: {', '.join(self._names)}")
            variants, family = self._built_variants(name), None
            if self._demand:
                variants, family = self._demand.variants(name, variants, self.devices)
            self._loaded.setdefault(name, Program(name, variants, self.devices, (_find, name), family))
        return self._loaded[name]

    def _built_variants(self, name: str) -> list[Variant]:
        if name not in self._built:
            entries = read_json(folder, "program.json") if (folder := self._folders.get(name, "")) else []
            self._built.setdefault(name, [Variant(folder, entry) for entry in entries])
        return self._built[name]

    def _all_binaries(self) -> Iterator[Binary]:
        return (binary for name in self._names for each in self._built_variants(name) for binary in each.binaries)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
