"""Ship OpenCL C kernels in a wheel, compiled for NVIDIA, AMD and the CPU."""

import os

TYPE_CHECKING = False  # Every build hook and every run of pytest imports this, so it imports nothing until asked.
if TYPE_CHECKING:
    from clcbuild.errors import BuildError
    from clcbuild.on_demand.texts import compile, devices
    from clcbuild.runtime.arguments import Local
    from clcbuild.runtime.device import Device
    from clcbuild.runtime.device_arrays import DeviceArray
    from clcbuild.runtime.errors import DeviceError, KernelError
    from clcbuild.runtime.images import Image, Sampler
    from clcbuild.runtime.strided import Strided

__all__ = [
    "BuildError", "Device", "DeviceArray", "DeviceError", "Image", "KernelError", "Local", "Sampler", "Strided",
    "__version__", "compile", "devices", "is_configured",
]  # fmt: skip

__version__ = "0.1.0"

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from clcbuild.on_demand import texts

        return globals().setdefault(name, texts.exported(name))

    def __dir__():
        return __all__


def _has_runtime(digest: str) -> bool:
    """Whether a package with this runtime can load what is compiled here. Those of earlier releases ask it too."""
    from clcbuild.on_demand import asking

    return bool(asking.ask("runtime")["digest"] == digest)


def is_configured(folder: "str | os.PathLike[str]" = ".") -> bool:
    """Whether the project in a folder has our table. Hooks ask this before they import more."""
    try:
        with open(os.path.join(folder, "pyproject.toml"), encoding="utf-8-sig", errors="replace") as file:
            text = file.read()
    except OSError:
        return False
    if "clcbuild" not in text:
        return False
    import tomllib

    try:
        return "clcbuild" in tomllib.loads(text).get("tool", {})
    except (tomllib.TOMLDecodeError, TypeError):
        return False  # The back end reports it.
