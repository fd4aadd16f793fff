"""Builds a shared library whose functions call the methods of a Python object."""

import ctypes
import functools
import inspect
import tempfile
import traceback
from pathlib import Path

from clcbuild import toolchain

# The types of a method's parameters.
Int, Unsigned, Size, Pointer = "int", "unsigned", "unsigned long", "void *"
Byte, Short = "unsigned char", "unsigned short"

_DISPATCH = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_char_p, ctypes.POINTER(ctypes.c_int64))
_UNKNOWN_ERROR = 999


class Status(Exception):
    """Makes the call return an error code."""


def export(*symbols, result="int"):
    """Marks a method as the library's function. `{}` in a symbol stands for the vendor's prefix."""

    def mark(method):
        method.symbols, method.result = symbols, result
        return method

    return mark


def exports(kind):
    """Each symbol's method and C parameter types."""
    found = {}
    for name in dir(kind):
        method = getattr(kind, name)
        for symbol in (each.format(kind.prefix) for each in getattr(method, "symbols", ())):
            if symbol.startswith(kind.prefix):
                found[symbol] = method, [each.annotation for each in inspect.signature(method).parameters.values()][1:]
    return found


@functools.cache
def _build(kind):
    lines = ["long (*dispatch)(const char *, long *);"]
    for symbol, (method, types) in exports(kind).items():
        parameters = ", ".join(f"{each} a{index}" for index, each in enumerate(types)) or "void"
        values = "".join(f"(long)a{index}, " for index in range(len(types)))
        body = f'return ({method.result})dispatch("{symbol}", (long[]){{{values}0}});'
        lines.append(f"{method.result} {symbol}({parameters}) {{ {body} }}")
    flags = ["-triple", "x86_64-unknown-linux-gnu", "-mrelocation-model", "pic", "-pic-level", "2", "-emit-obj"]
    compiled = toolchain.run_clang([*flags, "-x", "c", "-o", "-", "-"], stdin="\n".join(lines).encode())
    assert compiled.returncode == 0, compiled.stderr.decode()
    folder = tempfile.TemporaryDirectory(prefix="stand-in-")
    path = Path(folder.name, f"lib{kind.prefix}_stand_in.so")
    path.write_bytes(toolchain.link_shared([compiled.stdout], ["-z", "noexecstack"]))
    return folder, str(path)


def connect(model):
    """The library's path. From now on its calls go to `model`, which must be kept alive."""
    _, path = _build(type(model))
    functions = exports(type(model))

    def dispatch(name, values):
        symbol = name.decode()
        method, types = functions[symbol]
        try:
            return model.serve(symbol, method, values[: len(types)]) or 0
        except Status as status:
            return status.args[0]
        except BaseException:
            model.violations.append(traceback.format_exc())
            return _UNKNOWN_ERROR

    model.callback = _DISPATCH(dispatch)
    ctypes.c_void_p.in_dll(ctypes.CDLL(path), "dispatch").value = ctypes.cast(model.callback, ctypes.c_void_p).value
    return path
