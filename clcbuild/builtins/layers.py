"""Compiles the library's files, and the targets' and plugins' overrides, once for all the variants of a build."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from clcbuild.builtins import forwarding, library, redeclaring
from clcbuild.builtins.library import Index, Layer, Part
from clcbuild.execution import timings
from clcbuild.execution.shared_results import Once
from clcbuild.frontend import small_floats
from clcbuild.frontend.arch_sharing import ArchTests, relative
from clcbuild.frontend.compiler import Compilation, Compiled, FrontEnd
from clcbuild.ir import Module
from clcbuild.project.plan import Variant
from clcbuild.project.registry import Registry
from clcbuild.target import Arch, Spec
from clcbuild.toolchain import LIBRARY

_FLAGS = ("-cl-std=CL3.0", "-ffp-contract=off", "-DCLC_LIBRARY")


class InstalledLayers:
    """Lives for one build."""

    def __init__(self, front_end: FrontEnd, registry: Registry, tests: ArchTests) -> None:
        self._front_end, self._registry, self._tests = front_end, registry, tests
        self._once = Once()

    def index(self, folder: Path) -> Index:
        return self._once(folder, _library_index if folder == LIBRARY else lambda: Index(folder))

    def plugin_folders(self, spec: Spec) -> list[Path]:
        return self._once(spec, lambda: self._registry.overrides(spec))

    def of(self, variant: Variant, spec: Spec, on_arch_test: Callable[[], None]) -> list[Layer]:
        """Those below the project's own, the strongest first. `on_arch_test` hears of those that test the arch."""
        target, shared = spec.target, relative(spec, spec.arch.compiled_as).arch
        folders = [(library.PLUGIN, folder) for folder in self.plugin_folders(spec)]
        folders += [(target.name, target.overrides)] if target.overrides else []
        folders.append((library.GENERIC, LIBRARY))
        include_dirs = (*(folder for _, folder in folders), LIBRARY / "include")
        flags = _FLAGS + variant.options.library_flags

        def job(part: Part, arch: Arch) -> Compilation:
            return Compilation((part.path,), include_dirs, flags, arch, LIBRARY, heading=part.heading())

        def compile_for(arch: Arch, parts: Sequence[Part]) -> dict[Part, tuple[Module, tuple[str, ...]]]:
            def run(missing: list[Part]) -> list[tuple[Module, tuple[str, ...]]]:
                jobs = [job(part, arch) for part in missing]
                results = self._front_end.compile_together(jobs, variant.program, timings.LIBRARY)
                return [(number_types_afresh(Module.parse(each.ir)), each.watched) for each in results]

            return dict(zip(parts, self._once((arch, include_dirs, flags), Once).many(parts, run), strict=True))

        known: dict[Part, Module] = {}

        def compile_parts(parts: Sequence[Part]) -> list[Module]:
            new = [part for part in parts if part not in known]
            if any(self._tests.tells_relatives_apart(str(part.path)) for part in new):
                on_arch_test()
            if new and shared != spec.arch:
                plain = [part for part in new if not self._tests.in_library(target, [str(part.path)])]
                results = compile_for(shared, plain).items()
                known.update({part: ir for part, (ir, read) in results if not self._tests.in_library(target, read)})
            if rest := [part for part in new if part not in known]:
                known.update({part: module for part, (module, _) in compile_for(spec.arch, rest).items()})
            return [known[part] for part in parts]

        def run_clang(job: Compilation) -> Compiled:
            return self._once(job, lambda: self._front_end.compile(job, variant.program, timings.LIBRARY))

        @functools.cache
        def compile_foreign(part: Part) -> Module:
            """The target cannot speak for a plugin's file, so that is treated as the user's are."""
            watched = replace(job(part, spec.arch), arch_macros=self._tests.names(target))
            compiled, module = redeclaring.compile_with_all_overloads(watched, run_clang, lambda: own, "CL3.0")
            if self._tests.in_compiled(target, compiled, module):
                on_arch_test()
            return number_types_afresh(module)

        def compile_text(text: str) -> Module:
            return Module.parse(run_clang(Compilation((), (), (*flags, "-w"), spec.arch, LIBRARY, text)).ir)

        def compile_plugins(parts: Sequence[Part]) -> list[Module]:
            return list(map(compile_foreign, parts))

        own = [Layer(owner, self.index(folder), compile_parts) for owner, folder in folders if owner != library.PLUGIN]
        plugins = [Layer(library.PLUGIN, self.index(each), compile_plugins) for each in self.plugin_folders(spec)]
        return [*plugins, *(forwarding.layer(each, own, compile_text) for each in plugins), *own]


@functools.cache
def _library_index() -> Index:
    """A process that compiles on demand makes many small builds, each of which would read every file."""
    return Index(LIBRARY)


def number_types_afresh(module: Module) -> Module:
    """Clang's suffixes for struct types of one name depend on the inputs that it has compiled before."""
    module = small_floats.with_literal_structs(module)
    stems = {name: ".".join(name.split(".")[:2]) for name in module.types if '"' not in name}
    return module.substituted({name: f"{stem}.{index}" for index, (name, stem) in enumerate(stems.items())})
