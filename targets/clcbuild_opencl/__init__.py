"""Targets for OpenCL drivers: source for any device, and binaries for NVIDIA's and AMD's."""

from __future__ import annotations

from pathlib import Path

from clcbuild.target import Arch, Target, hookimpl
from clcbuild_opencl.binaries import AmdgcnOpenCl, NvptxOpenCl
from clcbuild_opencl.source import OpenCl, OpenClTarget

__all__ = ["OpenClTarget"]

_OVERRIDES = Path(__file__).parent / "overrides"


@hookimpl
def clcbuild_targets() -> list[Target]:
    return [OpenCl(), NvptxOpenCl(), AmdgcnOpenCl()]


@hookimpl
def clcbuild_overrides(target: Target, arch: Arch) -> Path | None:
    """The binary targets keep their parents' overrides, apart from the work-item functions."""
    folders = {NvptxOpenCl.name: _OVERRIDES / "nvptx", AmdgcnOpenCl.name: _OVERRIDES / "amdgcn"}
    return folders.get(target.name)
