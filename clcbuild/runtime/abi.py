"""How a launch is laid out in memory. The host and the runtime both follow this one definition.

A launch is one block: the kernel's arguments in order, each at its natural alignment, then the launch record.
"""

# Annotations are not postponed here: NamedTuple would compile each one, and every first launch waits for this module.
import struct
from typing import NamedTuple

__all__ = [
    "BUFFER", "CODES", "FLOATS", "GROUP_COUNT_OFFSET", "IMAGE", "IMAGE_DESCRIPTOR", "LAUNCH", "LOCAL",
    "LOCAL_SIZE_OFFSET", "MAX_LOCAL_SIZE", "NUMBER", "RAGGED_OFFSET", "SAMPLER", "SCALARS", "SMALL_FLOATS", "STRUCT",
    "Parameter", "Signature",
]  # fmt: skip

#: The kinds of parameter.
BUFFER, LOCAL, NUMBER, STRUCT, IMAGE, SAMPLER = "buffer", "local", "number", "struct", "image", "sampler"

#: OpenCL C's scalar types, with their codes in the struct module.
SCALARS = {
    "char": "b",
    "uchar": "B",
    "short": "h",
    "ushort": "H",
    "int": "i",
    "uint": "I",
    "long": "q",
    "ulong": "Q",
    "half": "e",
    "float": "f",
    "double": "d",
}
#: Those of them that are floating-point.
FLOATS = ("half", "float", "double")
#: The types that clcbuild adds, with the codes of the integers that hold their bits.
SMALL_FLOATS = {"bfloat16": "H", "float8_e4m3": "B", "float8_e5m2": "B"}
#: The code of every `Parameter.element` of a number or a pointer.
CODES = SCALARS | SMALL_FLOATS

#: The most work-items in a group, on any device.
MAX_LOCAL_SIZE = 1024

#: Global offset[3], printf buffer, group count[3], local size[3], ragged, first group in y and z, work dimension.
#: If the groups do not divide the range, "group count" has the global size instead, and "ragged" is not 0:
#: it is minus the end of the ids in x, so that adding it to the low 32 bits of an id carries just past the range.
#: A driver that splits a range into several launches says where each starts in "first group".
#: libclc/include/clc/context.h has the same in OpenCL C.
LAUNCH = struct.Struct("<3QQ3I3I3II")
#: Where three of those fields start in the record, in bytes.
GROUP_COUNT_OFFSET, LOCAL_SIZE_OFFSET, RAGGED_OFFSET = 32, 44, 56

#: An address, then the fields that libclc/image/image.h explains.
IMAGE_DESCRIPTOR = struct.Struct("<Q8I")

#: The `Parameter.record` of a pointer to a struct that a kernel's archs lay out differently.
VARYING_LAYOUT = '{"size": 0}'


class Parameter(NamedTuple):
    """One parameter of a kernel."""

    name: str
    kind: str
    declaration: str
    element: str = ""
    """The scalar type of a number or of what a pointer points to (empty for a struct or void); an image's type."""
    width: int = 1
    size: int = 0
    """The bytes of a struct."""
    align: int = 1
    """The alignment of a struct, or of what a pointer points to."""
    writable: bool = False
    """Whether the kernel may write to what it points to."""
    define: int = -1
    """Its number if it is a run-time define, which `variant()` supplies after the kernel's own arguments."""
    record: str = ""
    """As JSON, the layout of a struct, or of what a pointer points to if that has no `element`."""
    pixels: str = ""
    """For an image: "float" or "integer", if the kernel reads and writes it only as that."""
    proved: bool = False
    """Whether it is not `const`, and the compiler found it not `writable`. That holds only for what was built."""
    escapes: bool = False
    """Whether it is `const`, and its address goes where the compiler could not see if that is cast away to write."""

    def may_change(self, is_writable: bool) -> bool:
        """Whether a copy of an array, which `is_writable` or not, must be brought back after the launch."""
        return self.writable or (self.escapes and is_writable)

    def unseen(self) -> "Parameter":
        """As it is when the build cannot tell what the kernel does with it."""
        is_global = self.kind == BUFFER and not self.declaration.startswith("__constant")
        return self._replace(escapes=is_global and not self.writable)

    def layout(self) -> tuple[str, int]:
        """Its struct-module codes in the block, and their alignment."""
        if self.kind == NUMBER:
            code = CODES[self.element]
            size = struct.calcsize(f"<{code}")
            # A 3-wide vector takes the room of a 4-wide one.
            return (f"3{code}{size}x", 4 * size) if self.width == 3 else (f"{self.width}{code}", self.width * size)
        if self.kind == STRUCT:
            return f"{self.size}s", self.align
        if self.kind == IMAGE:
            return IMAGE_DESCRIPTOR.format[1:], 8
        return ("Q", 8) if self.kind == BUFFER else ("I", 4)


class Signature(NamedTuple):
    """A kernel's name, its parameters and its `reqd_work_group_size`, if it has one."""

    name: str
    parameters: tuple[Parameter, ...]
    required_local_size: tuple[int, ...]

    def arguments(self) -> list[Parameter]:
        """The parameters that a call passes, which leaves out the run-time defines."""
        return [each for each in self.parameters if each.define < 0]

    def as_declared(self) -> "Signature":
        """Without what was `proved`, for code that the build has not seen."""
        declared = (each._replace(writable=True, proved=False) if each.proved else each for each in self.parameters)
        return self._replace(parameters=tuple(declared))

    def declaration(self) -> str:
        required = self.required_local_size
        attribute = f"__attribute__((reqd_work_group_size{tuple(required)})) " if required else ""
        return f"__kernel {attribute}void {self.name}({', '.join(each.declaration for each in self.arguments())})"

    def block(self) -> tuple[struct.Struct, list[int]]:
        """The block's format, and the offset of each argument and then of the launch record."""
        codes, offsets, end = ["<"], [], 0
        for text, align in [*(each.layout() for each in self.parameters), (LAUNCH.format[1:], 8)]:
            padding = -end % align
            codes.append(f"{padding}x{text}")
            offsets.append(end + padding)
            end += padding + struct.calcsize(f"<{text}")
        return struct.Struct("".join(codes)), offsets

    def arguments_format(self) -> struct.Struct:
        """That of the block up to the launch record."""
        return struct.Struct(self.block()[0].format.removesuffix(LAUNCH.format[1:]))
