"""Reads the layouts of kernels' structs from clang's debug information, which has what IR types lack.

`clcbuild.runtime.records` says what a layout is.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from clcbuild.ir import Module, unquote
from clcbuild.runtime import abi
from clcbuild.signatures import kernel_functions

# Most programs take no struct, so ctypes and json are loaded on use.
if TYPE_CHECKING:
    from clcbuild.runtime.records import Layout

#: What makes clang describe types. The code that it gives with these is not used.
FLAGS = ("-debug-info-kind=standalone", "-O0", "-w")

_KINDS = {"float": "f", "signed": "i", "signed_char": "i"}
_SMALL_FLOAT = re.compile(r"__bf16|__clc_(float8_e\dm\d)(?:x(\d+))?")
_RECORDS = ("DW_TAG_structure_type", "DW_TAG_class_type", "DW_TAG_union_type")


def is_wanted(parameter: abi.Parameter) -> bool:
    is_void = parameter.declaration.partition(" *")[0].endswith(" void")
    return parameter.kind in (abi.BUFFER, abi.STRUCT) and not parameter.element and not is_void


def read(module: Module) -> dict[str, list[str]]:
    """For each kernel, what `Parameter.record` would be for each of its parameters."""
    reader = _Reader(module)
    described = (each for each in kernel_functions(module) if "dbg" in each.attachments)
    return {function.name: reader.parameters(function.attachments["dbg"]) for function in described}


def recorded(signature: abi.Signature, records: Iterable[str]) -> abi.Signature:
    """With these for its parameters. Run-time defines come last, and need none."""
    pairs = zip(signature.parameters, records, strict=False)
    own = tuple(each._replace(record=record) if is_wanted(each) else each for each, record in pairs)
    return signature._replace(parameters=own + signature.parameters[len(own) :])


class _Reader:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._records: dict[str, str] = {}

    def parameters(self, subprogram: str) -> list[str]:
        import json

        _, *types = self._list(self._fields(self._fields(subprogram)["type"])["types"])
        for reference in set(types) - self._records.keys():
            kind = self._bare(reference)
            if kind.get("tag") == "DW_TAG_pointer_type":
                kind = self._bare(kind["baseType"])
            self._records[reference] = json.dumps(self._layout(kind)) if "size" in kind else ""
        return [self._records[reference] for reference in types]

    def _fields(self, reference: str) -> dict[str, str]:
        return dict(node.fields) if (node := self._module.node(reference)) else {}

    def _list(self, reference: str) -> list[str]:
        return [item.text for item in node.items] if (node := self._module.node(reference)) else []

    def _bare(self, reference: str) -> dict[str, str]:
        """The type behind typedefs, qualifiers and enums. It is empty for void."""
        kind = self._fields(reference)
        while "baseType" in kind and kind["tag"] not in ("DW_TAG_pointer_type", "DW_TAG_array_type"):
            kind = self._fields(kind["baseType"])
        return kind

    def _layout(self, kind: dict[str, str]) -> Layout:
        from clcbuild.runtime.arrays import scalar_name

        size, tag = int(kind.get("size", 0)) // 8, kind.get("tag")
        if small := _SMALL_FLOAT.fullmatch(unquote(kind.get("name", ""))):
            one: Layout = {"size": 1, "scalar": small[1]} if small[1] else {"size": 2, "scalar": "bfloat16"}
            return {"size": size, "of": one, "count": int(small[2])} if small[2] else one
        if tag in _RECORDS:
            return {"size": size, "fields": list(self._members(kind)), "union": tag == "DW_TAG_union_type"}
        if tag == "DW_TAG_array_type":
            layout = self._layout(self._bare(kind["baseType"]))
            for extent in reversed(self._list(kind["elements"])):
                count = max(0, int(self._fields(extent).get("count", 0)))
                layout = {"size": count * layout["size"], "of": layout, "count": count}
            return layout | {"size": size}
        scalar = scalar_name(_KINDS.get(kind.get("encoding", "").removeprefix("DW_ATE_"), "u"), size)
        return {"size": size} | ({"scalar": scalar} if scalar else {})

    def _members(self, kind: dict[str, str]) -> Iterator[tuple[str, int, Layout]]:
        for number, member in enumerate(map(self._fields, self._list(kind.get("elements", "")))):
            flags = member.get("flags", "")
            offset = int(member.get("offset", 0)) // 8
            if member.get("tag") == "DW_TAG_inheritance":
                yield from (
                    (name, offset + at, each) for name, at, each in self._members(self._bare(member["baseType"]))
                )
            elif member.get("tag") == "DW_TAG_member" and "BitField" not in flags and "Static" not in flags:
                name = unquote(member["name"]) if "name" in member else f"f{number}"
                yield name, offset, self._layout(self._bare(member["baseType"]))
