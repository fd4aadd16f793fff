"""What a target plugin implements, and the values that pass between it and the host."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import pluggy

from clcbuild.arch import ALL_FEATURES, CORE_FEATURES, Arch

if TYPE_CHECKING:
    from clcbuild.ir import Module
    from clcbuild.llvm import Machine, NativeModule
    from clcbuild.options import Options
    from clcbuild.runtime.abi import Signature
    from clcbuild.signatures import Kernel
    from clcbuild.source import Source

__all__ = [
    "ALL_FEATURES",
    "CORE_FEATURES",
    "Arch",
    "DerivedTarget",
    "Embedded",
    "Lowered",
    "Origin",
    "Spec",
    "Target",
    "hookimpl",
]

hookimpl = pluggy.HookimplMarker("clcbuild")


@dataclass(frozen=True)
class Lowered:
    """A module whose only external functions are the kernels' entry points."""

    module: Module
    details: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By kernel, JSON values that the target's driver needs to launch it."""
    suits_relatives: bool = True
    """False if an arch that is `tuned_apart` from this one would get faster code from a lowering of its own."""


@dataclass(frozen=True)
class Embedded:
    """What a target ships in place of generated code."""

    content: bytes
    files: tuple[str, ...]
    """Those that it was made from."""
    absent: tuple[str, ...] = ()
    """Those that it would have been made from, had they existed."""
    settled: bool = False
    """Whether every device finds the code in it that the build did. If not, only `const` pointers are read-only."""


@dataclass(frozen=True)
class Target(ABC):
    """A family of processors with one entry ABI, one code generator and one driver.

    A subclass is a frozen dataclass whose fields are the keys of `[tool.clcbuild.target.NAME]`.
    `lower` and `emit` run in worker processes, and may depend on nothing but their arguments, these
    fields and the files of the plugin's package. Import llvmlite only there.
    """

    name: ClassVar[str]
    description: ClassVar[str]
    suffix: ClassVar[str]
    """The file ending of its binaries."""
    overrides: ClassVar[Path | None] = None
    """A folder of .cl files that replace generic built-ins. It is on the library's include path."""
    primitives: ClassVar[frozenset[str]] = frozenset()
    """Functions that its overrides call and `lower` supplies."""
    links_library: ClassVar[bool] = True
    """False if the device brings its own built-ins; `lower` then gets them undefined."""
    companions: ClassVar[tuple[str, ...]] = ()
    """Specs that are built wherever this target is."""
    splits: ClassVar[bool] = True
    """Whether a program with many kernels may become several binaries for each arch."""
    joins: ClassVar[bool] = False
    """Whether the pieces of such a program go through `emit_piece` and `join`, which spares runs of a linker."""
    runs_ragged_ranges: ClassVar[bool] = False
    """Whether its entry points heed `Kernel.partial_axes`. Its driver then finds those in each kernel's details."""
    compiles_on_device: ClassVar[bool] = False
    """Whether it ships source, so that run-time defines are constants by the time that is compiled."""
    arch_macros: ClassVar[tuple[str, ...] | None] = None
    """The macros that differ between archs that share work. With None, clang is asked, once for each arch."""
    intrinsics: ClassVar[str] = ""
    """How the names of its own LLVM intrinsics start. Code with those or with assembly is compiled for each arch."""
    arch_tests: ClassVar[str] = ""
    """A regular expression for other source text that tells its archs apart. Sharing needs this or `arch_macros`."""
    library_arch_tests: ClassVar[str] = ""
    """A regular expression for all such text in the generic library and its own overrides; see `Arch.compiled_as`."""
    driver: ClassVar[Path | None] = None
    """The module that goes into wheels to launch its binaries; see `clcbuild.runtime.devices`."""
    driver_modules: ClassVar[tuple[Path, ...]] = ()
    """Modules in the driver's folder that go wherever it does. They and the driver import each other relatively."""
    ships_driver_alone: ClassVar[bool] = False
    """Whether packages with none of its binaries get the driver too, so that an error can name the user's device."""
    wheel_modules: ClassVar[tuple[Path, ...]] = ()
    """Modules that every package gets beside the runtime's, under their own names. They import as a driver does."""
    device_kind: ClassVar[str] = ""
    """What users write in `device=` to name that driver."""

    @abstractmethod
    def archs(self) -> Sequence[Arch]:
        """Every arch that it can build for."""

    @abstractmethod
    def default_archs(self) -> Sequence[str]:
        """The archs that its bare name stands for."""

    def arch(self, name: str) -> Arch | None:
        """The arch that `NAME:name` means. Override this to accept other spellings."""
        return next((arch for arch in self.archs() if arch.name == name), None)

    def settings_from(self, options: Options) -> Mapping[str, Any]:
        """The keys of its table that a program's vendor options stand for. The table itself wins."""
        return {}

    def extra_archs(self) -> Sequence[Arch]:
        """Archs that its settings add to any program that is built for this target."""
        return ()

    def optimises_alike(self, arch: Arch, other: Arch, units: Iterable[Module]) -> bool:
        """Whether what is lowered, optimised and refined for `other`, the arch's `compiled_as`, is as good for `arch`.

        `units` are a program and its built-ins, unlinked. This runs in the host.
        """
        return False

    @abstractmethod
    def lower(self, module: Module, kernels: Sequence[Kernel], machine: Machine) -> Lowered:
        """Give each kernel of a linked, unoptimised module its entry point; see `clcbuild.entry`."""

    @abstractmethod
    def emit(self, module: NativeModule, machine: Machine) -> bytes:
        """Turn the optimised module into the bytes that the driver loads."""

    def emit_piece(self, module: NativeModule, machine: Machine) -> bytes:
        """`emit` up to the linker."""
        raise NotImplementedError

    def join(self, pieces: Sequence[bytes], arch: Arch) -> bytes:
        """Link what `emit_piece` gave for some of a program's kernels. This too runs in a worker."""
        raise NotImplementedError

    def warm_up(self, arch: Arch) -> None:  # noqa: B027
        """Load or cache what `lower` and `emit` will need. An idle worker may run this while a user waits for clang."""

    def embed(self, variant: Source, arch: Arch) -> Embedded | None:
        """Content made from a variant's source once that has compiled, in place of `emit`'s. This runs in the host."""
        return None

    def refine(self, module: NativeModule, machine: Machine) -> NativeModule:
        """Change the optimised module, for what would hinder the optimiser if `lower` did it."""
        return module

    def assembly(self, module: NativeModule, machine: Machine) -> str:
        """The optimised module's code as text, for people to read."""
        return machine.assembly(module)

    def explain(self, message: str) -> str | None:
        """A clearer message for a failed job, such as one in which LLVM aborted; None to keep it."""
        return None

    def resources(self, binary: bytes) -> Mapping[str, Mapping[str, int]]:
        """By kernel, whichever of these a binary tells. This runs on every build, so it imports no llvmlite.

        `registers` and `private_bytes` are for each work-item, and `spills` is how many of those bytes hold what
        did not fit in registers. `local_bytes` is for each work-group, without `__local` arguments.
        """
        return {}


@dataclass(frozen=True)
class Origin:
    """A binary of another target, exactly as that would ship it."""

    content: bytes
    signatures: tuple[Signature, ...] = ()
    sources: Mapping[str, str] = field(default_factory=dict)
    """The text of the program's own files, by the names that clang has for them."""


class DerivedTarget(Target):
    """A target that makes its binaries from another's, which are built with that one's settings and overrides."""

    @abstractmethod
    def origin(self, arch: Arch) -> str:
        """The spec, `name:arch`, that an arch starts from."""

    def adapt_origin(self, target: Target) -> Target:
        """What builds the binaries that `derive` gets: the configured target of `origin`, or one that adds to it."""
        return target

    @abstractmethod
    def derive(self, binaries: Sequence[Origin], arch: Arch) -> bytes:
        """One binary with the kernels of all of these. This runs in a worker, in place of `lower` and `emit`."""

    def lower(self, module: Module, kernels: Sequence[Kernel], machine: Machine) -> Lowered:
        raise NotImplementedError

    def emit(self, module: NativeModule, machine: Machine) -> bytes:
        raise NotImplementedError


@dataclass(frozen=True)
class Spec:
    """One arch of one configured target."""

    target: Target
    arch: Arch
    origin: Spec | None = None
    """That of a `DerivedTarget`."""

    @property
    def compiled(self) -> Spec:
        """The spec that the source is compiled for."""
        return self.origin.compiled if self.origin else self

    def __hash__(self) -> int:
        return hash(str(self))  # A target's settings may hold tables.

    def __str__(self) -> str:
        return f"{self.target.name}:{self.arch.name}"
