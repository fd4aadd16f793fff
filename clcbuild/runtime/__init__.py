"""Loads and launches kernels. A copy of this goes into every wheel, so it uses only the standard library."""

from __future__ import annotations

import os

#: The generated package's own names. A program with one of them is reached through `programs`.
EXPORTS = ("programs", "devices", "Local", "Image", "Sampler", "DeviceError")
#: More of its names, which give way to a program that has one of them.
YIELDING_EXPORTS = ("KernelError", "Device", "DeviceArray", "Strided")
#: A program's own names. A kernel with one of them is reached by indexing.
PROGRAM_METHODS = ("opencl", "variant")
INDEX = "_clcbuild.json"
#: For an `on-demand` program: a file in its folder, and the folder of the files that this names.
ON_DEMAND, SOURCES = "on-demand.json", "_binaries/sources"

#: The module of each export that is a class, and the same for every program.
_CLASSES = {
    "DeviceArray": "device_arrays",
    "DeviceError": "errors",
    "Image": "images",
    "KernelError": "errors",
    "Local": "arguments",
    "Sampler": "images",
    "Strided": "strided",
}
EXPORTING_MODULES = sorted(set(_CLASSES.values()))


def exported_class(name: str) -> object:
    import importlib

    return getattr(importlib.import_module(f".{_CLASSES[name]}", __name__), name)


def export(namespace: dict[str, object]) -> None:
    """Fill the namespace of a generated package. Nothing is read or imported until a name is used."""
    folder = os.path.dirname(os.path.abspath(str(namespace["__file__"])))
    # After `importlib.reload`, the package may be another build.
    for name in [name for name in namespace if not name.startswith("_") or name == "__all__"]:
        del namespace[name]
    project = namespace.pop("_project", None)

    def find(name: str) -> object:
        if name in _CLASSES and name in EXPORTS:
            return exported_class(name)
        from .programs import Programs

        if (programs := namespace.get("programs")) is None:
            programs = namespace.setdefault("programs", Programs(folder, project))
        assert isinstance(programs, Programs)
        if name == "programs":
            return programs
        if name == "devices" or (name == "Device" and name not in programs):
            from .device import class_for

            device_class = class_for(programs.devices)
            return device_class if name == "Device" else device_class._all
        if name == "__all__":
            return list(dict.fromkeys([*EXPORTS, *YIELDING_EXPORTS, *filter(str.isidentifier, programs)]))
        if name in _CLASSES and name not in programs:
            return exported_class(name)
        if name not in programs:
            raise AttributeError(f"{namespace['__name__']} has no program {name!r}; it has: {', '.join(programs)}")
        return programs[name]

    namespace.update(__getattr__=lambda name: namespace.setdefault(name, find(name)), __dir__=lambda: find("__all__"))
