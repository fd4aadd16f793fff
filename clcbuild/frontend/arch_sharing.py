"""Decides when the work done for one arch serves another, which is unless the source could tell them apart.

The first run of clang has the names that differ between the archs poisoned, so it stops if the preprocessor meets one,
however that was spelled or pasted together.
"""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterable, Sequence

from clcbuild import toolchain
from clcbuild.arch import Arch, arch_flags
from clcbuild.execution.shared_results import Once
from clcbuild.frontend.compiler import Compiled
from clcbuild.frontend.lookups import read_file
from clcbuild.ir import Module
from clcbuild.target import Spec, Target
from clcbuild.toolchain import LIBRARY

_SUB_GROUP_SIZE = "__CLC_SUB_GROUP_SIZE"
#: What a library file says if even the archs of one `Arch.optimised_as` need their own versions of it.
_DIFFERS = r"(?m)^// Differs between related archs\."


@functools.lru_cache(maxsize=256)
def relative(spec: Spec, name: str) -> Spec:
    """The arch of that name, or `spec` if there is none."""
    arch = spec.target.arch(name) if name else None
    return Spec(spec.target, arch) if arch else spec


def are_alike(one: Arch, other: Arch) -> bool:
    """Whether clang is told the same of both."""
    return list(arch_flags(one)) == list(arch_flags(other))


def differing_macros(target: Target) -> set[str]:
    """Those that clang does not define alike for two archs that share work."""

    @functools.cache
    def macros(arch: Arch) -> frozenset[str]:
        arguments = ["-x", "cl", "-E", "-dM", *arch_flags(arch), *arch.program_flags, "-"]
        printed = toolchain.cached(arguments, lambda: toolchain.run_clang(arguments).stdout)
        return frozenset(printed.decode(errors="replace").splitlines())

    pairs = ((arch, target.arch(name)) for arch in target.archs() for name in {arch.compiled_as, arch.optimised_as})
    lines = (macros(one) ^ macros(other) for one, other in pairs if other and not are_alike(one, other))
    return {re.split("[ (]", line)[1] for different in lines for line in different}


def _uses_own_instructions(target: Target, module: Module) -> bool:
    """Whether it has assembly or the target's intrinsics. Clang checks those against the arch at hand."""
    if target.intrinsics and any(name.startswith(target.intrinsics) for name in module.symbols()):
        return True
    return bool(module.assembly) or any(module.find("call asm"))


class ArchTests:
    """Lives for one build, and remembers each target and file."""

    def __init__(self) -> None:
        self._known: dict[tuple[str, str], bool] = {}
        self._once = Once()

    def names(self, target: Target) -> tuple[str, ...]:
        """The identifiers through which source can tell the target's archs apart."""

        def find() -> tuple[str, ...]:
            own = differing_macros(target) if target.arch_macros is None else target.arch_macros
            has_sizes = len({arch.sub_group_size for arch in target.archs()}) > 1
            sizes = (_SUB_GROUP_SIZE, "CLCBUILD_SUB_GROUP_SIZE") if has_sizes else ()
            return (*sorted({*own, *sizes}), "__has_builtin", "__has_constexpr_builtin") if own else ()

        return self._once((target.name, repr(target)), find)

    def in_compiled(self, target: Target, compiled: Compiled, module: Module, texts: Sequence[str] = ()) -> bool:
        """Whether a result, for which `names` were watched, may be another for a related arch.

        `texts` are its `-D` flags and the source that has no file. Those flags precede the poison, and so escape it.
        """
        pattern = target.arch_tests
        if compiled.tests_arch or (not pattern and target.arch_macros is None):
            return True
        words = (word for text in texts if text.startswith(("-D", "-U")) for word in re.findall(r"\w+", text[2:]))
        if not set(words).isdisjoint(self.names(target)) or _uses_own_instructions(target, module):
            return True
        return bool(pattern) and (
            any(re.search(pattern, text) for text in texts)
            or any(self._in_file(pattern, each) for each in compiled.files)
        )

    def in_library(self, target: Target, paths: Iterable[str]) -> bool:
        """Whether files match `library_arch_tests`, or are beyond the folders that it speaks for."""
        folders = tuple(os.path.join(folder, "") for folder in (LIBRARY, target.overrides) if folder)
        pattern = f"{_SUB_GROUP_SIZE}|{target.library_arch_tests}"
        return any(self._in_file(pattern if path.startswith(folders) else "", path) for path in paths)

    def tells_relatives_apart(self, path: str) -> bool:
        """Whether a library file ends the sharing of optimised IR, for the programs that need it."""
        return self._in_file(_DIFFERS, path)

    def _in_file(self, pattern: str, path: str) -> bool:
        if (pattern, path) not in self._known:
            content = read_file(path)
            self._known[pattern, path] = content is not None and re.search(pattern.encode(), content) is not None
        return self._known[pattern, path]
