"""What an OpenCL driver says of one of its devices."""

from __future__ import annotations

import contextlib
import functools

from clcbuild.runtime.devices import DeviceError
from clcbuild.runtime.memory import Properties, Rank

from .opencl_api import Api

_PLATFORM_VERSION, _PLATFORM_NAME, _PLATFORM_VENDOR = 0x0901, 0x0902, 0x0903
_TYPE, _COMPUTE_UNITS, _MAX_GROUP_SIZE, _MAX_ITEM_SIZES = 0x1000, 0x1002, 0x1004, 0x1005
_MAX_ALLOCATION, _BASE_ALIGNMENT_BITS, _MEMORY_BYTES, _LOCAL_MEMORY_BYTES = 0x1010, 0x1019, 0x101F, 0x1023
_NAME, _DRIVER_VERSION, _VERSION, _EXTENSIONS, _PLATFORM = 0x102B, 0x102D, 0x102F, 0x1030, 0x1031
_SVM_CAPABILITIES, _INTERMEDIATE_LANGUAGES = 0x1053, 0x105B
_WARP_SIZE_NV, _WAVEFRONT_WIDTH_AMD, _SUB_GROUP_SIZES_INTEL, _PREFERRED_MULTIPLE = 0x4003, 0x4043, 0x4108, 0x1067
_GPU = 4
_WIDTH, _HEIGHT, _LAYERS = 0x1011, 0x1012, 0x1041
_IMAGE_LIMITS = {
    "1d": (_WIDTH,),
    "1d_array": (_WIDTH, _LAYERS),
    "1d_buffer": (0x1040,),
    "2d": (_WIDTH, _HEIGHT),
    "2d_array": (_WIDTH, _HEIGHT, _LAYERS),
    "3d": (0x1013, 0x1014, 0x1015),
}

#: How a SPIR-V module starts.
SPIRV_MAGIC = b"\x03\x02\x23\x07"


class Hardware:
    def __init__(self, api: Api, handle: int) -> None:
        self.api, self.handle = api, handle
        self.platform = self._number(_PLATFORM)
        self.platform_name = api.text("Platform", self.platform, _PLATFORM_NAME)
        self.vendor = api.text("Platform", self.platform, _PLATFORM_VENDOR)
        self.product = api.text("Device", handle, _NAME)
        self.is_gpu = bool(self._number(_TYPE) & _GPU)
        self.max_group_size = self._number(_MAX_GROUP_SIZE)
        self.max_local_size = (*api.sizes("Device", handle, _MAX_ITEM_SIZES), 1, 1)[:3]
        self.memory_bytes, self.max_allocation = self._number(_MEMORY_BYTES), self._number(_MAX_ALLOCATION)
        self.local_memory_bytes = self._number(_LOCAL_MEMORY_BYTES)
        self.alignment = max(1, self._number(_BASE_ALIGNMENT_BITS) // 8)
        """Where a sub-buffer may start, in bytes."""
        rank, units = Rank.PORTABLE_GPU if self.is_gpu else Rank.OTHER, self._number(_COMPUTE_UNITS)
        self.properties = Properties(
            rank, units, self.memory_bytes, self.local_memory_bytes, self.max_group_size, self._sub_group_size()
        )
        """A forked child can ask the driver nothing, and must still be able to prefer another device."""

    def _number(self, question: int) -> int:
        return self.api.number("Device", self.handle, question)

    def _optional(self, question: int) -> bytes:
        """Nothing, from a driver whose version or vendor does not have this question."""
        with contextlib.suppress(DeviceError):
            return self.api.info("Device", self.handle, question)
        return b""

    @functools.cached_property
    def identity(self) -> list[str]:
        """All that tells one compiler, and the device that it compiles for, from another."""
        answers = (self.api.text("Device", self.handle, each) for each in (_DRIVER_VERSION, _VERSION, _EXTENSIONS))
        return [self.platform_name, self.api.text("Platform", self.platform, _PLATFORM_VERSION), self.product, *answers]

    @functools.cached_property
    def spirv_versions(self) -> list[str]:
        """Such as "1.2"."""
        names = self._optional(_INTERMEDIATE_LANGUAGES).rstrip(b"\0").decode().split()
        return [name.removeprefix("SPIR-V_") for name in names]

    @functools.cached_property
    def has_shared_memory(self) -> bool:
        return any(self._optional(_SVM_CAPABILITIES))

    @functools.cached_property
    def largest_images(self) -> dict[str, tuple[int, ...]]:
        """For each kind of image, its most pixels along each coordinate. All are 0 on a device without images."""
        return {kind: tuple(map(self._number, questions)) for kind, questions in _IMAGE_LIMITS.items()}

    def _sub_group_size(self) -> int:
        """OpenCL has one for each kernel, and only the vendors' extensions tell of the device."""
        extensions = self.api.text("Device", self.handle, _EXTENSIONS).split()
        if "cl_intel_required_subgroup_size" in extensions:
            return max(self.api.sizes("Device", self.handle, _SUB_GROUP_SIZES_INTEL), default=1)
        vendors = {"cl_nv_device_attribute_query": _WARP_SIZE_NV, "cl_amd_device_attribute_query": _WAVEFRONT_WIDTH_AMD}
        question = next((vendors[name] for name in extensions if name in vendors), _PREFERRED_MULTIPLE)
        return (self.is_gpu and int.from_bytes(self._optional(question), "little")) or 1
