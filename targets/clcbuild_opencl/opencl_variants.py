"""Makes a variant that was not built from the embedded source, with only the device's compiler."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from clcbuild.runtime import abi
from clcbuild.runtime.devices import Binary, DeviceError

from . import opencl_signatures
from .opencl_code import SourceCode, explained
from .opencl_kernel import Kernel
from .opencl_program import GIVEN
from .opencl_queues import Queues

#: What stands in for a run-time define. The first survives the usual divisions and subtractions in an array's size.
_SAMPLES = (64, 1)


class _WithMacros(Binary):
    def __init__(self, folder: str, entry: Mapping[str, Any], macros: Mapping[str, str | None]) -> None:
        super().__init__(folder, dict(entry))
        lines = []
        for name, value in macros.items():
            lines.append(f"#define {GIVEN}{name}\n#undef {name}\n")
            lines += [] if value is None else [f"#define {name} {value}\n\n"]
        self._definitions = "".join(lines).encode()

    def read(self) -> bytes:
        options, _, text = super().read().partition(b"\n")
        return options + b"\n" + self._definitions + text + b"// The build has not seen these macros.\n"


def describe(
    queues: Queues,
    folder: str,
    entry: Mapping[str, Any],
    macros: Mapping[str, str | None],
    runtime_defines: Mapping[str, str],
) -> tuple[dict[str, abi.Signature], Binary]:
    """The device cannot tell which run-time defines a kernel reads, so each needs them all."""
    binary, product = _WithMacros(folder, entry, macros), queues.hardware.product
    errors = []
    for sample in _SAMPLES if runtime_defines else _SAMPLES[:1]:
        code = SourceCode(binary, {name: (kind, sample) for name, kind in runtime_defines.items()})
        try:
            program = code.program(queues.any_context())
            break
        except DeviceError as error:
            errors.append(error)
    else:
        raise explained(errors[0], ", ".join(f"{name}={value}" for name, value in macros.items()), product)
    vars(binary)["program"] = program  # The first launch needs it again.
    defines = [
        abi.Parameter(name, abi.NUMBER, f"{kind} {name}", kind, define=index)
        for index, (name, kind) in enumerate(runtime_defines.items())
    ]
    signatures = {}
    for name in sorted(set(program.kernel_names()) - {opencl_signatures.PROBE}):
        parameters = program.parameters.get(name)
        if parameters is None or any(each.kind == abi.STRUCT and not each.size for each in parameters):
            raise DeviceError(f"{product} does not tell the parameters of the kernel {name!r}")
        unseen = (each.unseen() for each in parameters)
        signatures[name] = abi.Signature(name, (*unseen, *defines), Kernel(program, name).required_size)
    prints = bool(re.search(rb"\bprintf\b", code.text))
    binary.kernels = {name: entry["kernels"].get(name, {}) | {"prints": prints} for name in signatures}
    return signatures, binary
