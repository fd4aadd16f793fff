"""Writes the manual's two API references from the signatures and docstrings in the code.

    python scripts/api_reference.py

The plugin API is every module of `clcbuild` that has an `__all__`. A test fails when a page is out of date.
"""

import ast
import functools
import re
from collections.abc import Iterator
from pathlib import Path

import griffe
from griffe_sphinx import SphinxCommentsExtension

from clcbuild.runtime import EXPORTS, YIELDING_EXPORTS

ROOT = Path(__file__).resolve().parent.parent
NOTICE = "<!-- Generated: python scripts/api_reference.py -->"

#: Where in the runtime each name of a generated package is defined, and then the types that those lead to.
EXPORTED = {
    "programs": "programs.Programs",
    "devices": "device.Device._all",
    "Local": "arguments.Local",
    "Strided": "strided.Strided",
    "Image": "images.Image",
    "Sampler": "images.Sampler",
    "DeviceError": "errors.DeviceError",
    "KernelError": "errors.KernelError",
    "Device": "device.Device",
    "DeviceArray": "device_arrays.DeviceArray",
}
REACHED = {"A program": "programs.Program", "A kernel": "kernel.Kernel", "A timer": "device.Timer"}

_CALLED_BY_SYNTAX = ("__call__", "__getitem__")


class _UnpackedNames(griffe.Extension):
    """griffe passes over `A, B = 1, 2`."""

    def on_module_members(self, *, node: ast.AST, mod: griffe.Module, **_: object) -> None:
        for statement in ast.iter_child_nodes(node):
            match statement:
                case ast.Assign([ast.Tuple(names)], value):
                    values = map(ast.unparse, value.elts) if isinstance(value, ast.Tuple) else [None] * len(names)
                    for name, text in zip(map(ast.unparse, names), values, strict=True):
                        mod.set_member(name, griffe.Attribute(name, value=text, lineno=statement.lineno))
                        mod[name].labels.add("module-attribute")


@functools.cache
def _clcbuild() -> griffe.Module:
    extensions = griffe.load_extensions(SphinxCommentsExtension(), _UnpackedNames())  # The first reads `#:` comments.
    return griffe.load("clcbuild", search_paths=[ROOT], extensions=extensions, allow_inspection=False)


def package_reference() -> Iterator[str]:
    yield "# API of a generated package"
    yield NOTICE
    yield (
        "A generated package has an attribute for each program, and the names below. "
        "[Launching kernels](../using/launching.md) shows them in use."
    )
    runtime = _clcbuild()["runtime"]
    for name in (*EXPORTS, *YIELDING_EXPORTS):
        item = runtime[EXPORTED[name]]
        yield f"## `{name}`"
        yield from [_text(item)] if name == "programs" else _describe(item, name)
    for title, path in REACHED.items():
        yield from (f"## {title}", _text(runtime[path]), _members(runtime[path]))


def plugin_reference() -> Iterator[str]:
    yield "# API for plugins"
    yield NOTICE
    yield (
        "These are all the names that a plugin may import from `clcbuild`; anything else may change in any release. "
        "[Writing a target](writing-a-target.md#the-api) says which module is for what."
    )
    modules = [module for module in _modules(_clcbuild()) if module.exports]
    declared = {f"{module.path}.{name}" for module in modules for name in module.exports}
    for module in modules:
        yield from (f"## `{module.path}`", _text(module))
        items = {name: module[name] for name in sorted(module.exports, key=lambda name: _place(module[name]))}
        if module is _clcbuild():
            shared = ", ".join(f"`{name}`" for name in items if name in EXPORTED)
            yield f"It has {shared} as [a generated package](../reference/package-api.md) does."
            items = {name: item for name, item in items.items() if name not in EXPORTED}
        elsewhere = {name: item.canonical_path for name, item in items.items() if item.is_alias}
        elsewhere = {name: path for name, path in elsewhere.items() if path in declared}
        if elsewhere:
            yield f"It also exports {', '.join(f'`{path}`' for path in elsewhere.values())}."
        yield "\n".join(_entry(item) for name, item in items.items() if name not in elsewhere and not item.is_class)
        for name, item in items.items():
            if item.is_class and name not in elsewhere:
                yield from (f"### `{name}`", *_describe(item, name))


def _modules(package: griffe.Module) -> Iterator[griffe.Module]:
    yield package
    for _, member in sorted(package.members.items()):
        if not member.is_alias and member.is_module:
            yield from _modules(member)


def _place(item: griffe.Object) -> tuple[str, int]:
    """Names keep the order of their source, since a docstring may build on the one before."""
    defined = item.final_target if item.is_alias else item
    return defined.parent.path, defined.lineno


def _describe(item: griffe.Object, name: str) -> Iterator[str]:
    if item.is_function:
        yield f"`{_signature(item, name)}`"
    elif "__init__" in item.members and item["__init__"].lineno:  # A dataclass's has no line; its fields follow.
        yield f"`{_signature(item['__init__'], name).removesuffix(' -> None')}`"
    elif item.bases:
        yield f"`class {name}({', '.join(map(str, item.bases))})`"
    yield from (_text(item), _members(item) if item.is_class else "")


def _members(owner: griffe.Class) -> str:
    """Its public ones, with those that it inherits from a class that is not declared itself."""
    inherited = {name: each.final_target for name, each in owner.inherited_members.items()}
    members = {name: each for name, each in inherited.items() if each.parent.name not in (each.module.exports or ())}
    given = owner["__init__"].parameters if "__init__" in owner.members and owner["__init__"].lineno else ()
    repeated = {each.name for each in given if each.name in owner.members and not owner[each.name].docstring}
    return "\n".join(
        _entry(member)
        for name, member in (members | owner.members).items()
        if (not name.startswith("_") and name not in repeated) or (name in _CALLED_BY_SYNTAX and member.docstring)
    )


def _entry(item: griffe.Object) -> str:
    if item.is_function and "property" not in item.labels:
        head = _signature(item, item.name)
    else:
        head = f"{item.name}: {item.annotation}" if getattr(item, "annotation", None) else item.name
        value = str(getattr(item, "value", None) or "")
        is_default = item.labels & {"class-attribute", "module-attribute"} or "dataclass" in item.parent.labels
        head += f" = {value}" * bool(is_default and 0 < len(value) <= 60)
    words = " ".join(["Abstract." * ("abstractmethod" in item.labels), *_text(item).split()]).strip()
    return f"- `{head}`" + f"  \n  {words}" * bool(words)


def _signature(function: griffe.Function, name: str) -> str:
    return re.sub(r"\(((self|cls)\b(, )?)?(/, )?", "(", function.signature(name=name, return_type=True), count=1)


def _text(item: griffe.Object) -> str:
    return item.docstring.value if item.docstring else ""


def pages() -> dict[Path, str]:
    parts = {"reference/package-api.md": package_reference(), "extending/plugin-api.md": plugin_reference()}
    return {ROOT / "docs" / name: "\n\n".join(filter(None, blocks)) + "\n" for name, blocks in parts.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
