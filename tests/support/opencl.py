"""The real OpenCL drivers that tests run on: PoCL, and Intel's CPU runtime."""

import functools
import os
import shutil
import tempfile
from pathlib import Path

import pytest

#: The folder of Intel's libintelocl.so, if that is not where scripts/install_intel_opencl.py puts it.
INTEL_VARIABLE = "INTEL_OPENCL_FOLDER"
INTEL_FOLDER = Path(__file__).parents[2] / ".venv" / "intel-opencl"
PLATFORMS = {"pocl": "Portable Computing Language", "intel": "Intel(R) OpenCL"}
_contexts = []  # Intel's runtime frees a context under its queue.


def intel_library():
    """None if it is not installed."""
    path = Path(os.environ.get(INTEL_VARIABLE) or INTEL_FOLDER, "libintelocl.so")
    return path if path.exists() else None


@functools.cache
def _vendors_folder():
    folder = tempfile.TemporaryDirectory(prefix="opencl-vendors-")
    for path in Path(os.environ.get("OCL_ICD_VENDORS") or "/etc/OpenCL/vendors").glob("*.icd"):
        if "libintelocl" not in path.read_text():
            shutil.copy(path, folder.name)
    Path(folder.name, "intel.icd").write_text(f"{intel_library()}\n")
    return folder


def register_intel():
    """Make OpenCL's loaders list Intel's runtime too, here and in child processes. It must precede their first use."""
    if intel_library():
        os.environ["OCL_ICD_VENDORS"] = _vendors_folder().name


def opencl_device(package, driver):
    """A generated package's `Device` for "pocl" or "intel". It skips the test without that driver."""
    for device in package.devices():
        if device.name.startswith("opencl:") and PLATFORMS[driver] in device.description:
            return device
    pytest.skip(f"needs the OpenCL driver {PLATFORMS[driver]}")


@functools.cache
def pyopencl_queue(driver):
    cl = pytest.importorskip("pyopencl")
    try:
        platforms = [each for each in cl.get_platforms() if each.name == PLATFORMS[driver]]
    except cl.Error:
        platforms = []
    if not platforms:
        pytest.skip(f"needs the OpenCL driver {PLATFORMS[driver]}")
    _contexts.append(cl.Context(platforms[0].get_devices(cl.device_type.CPU)[:1]))
    return cl.CommandQueue(_contexts[-1])
