"""What a launch raises, beside TypeError and ValueError for a wrong call."""


class DeviceError(RuntimeError):
    """A device is missing, has no binary that fits it, or reported a failure."""


class BinaryRefused(DeviceError):
    """A driver does not load a binary. The next best one is then tried."""


class KernelError(RuntimeError):
    """A device that checks kernels as they run found a fault in one. The text says which, and where."""


class OutOfMemory(DeviceError, MemoryError):
    """A device has no room for an allocation. All that it holds stays usable."""
