"""The half of a build that needs files: from a variant's sources to the IR that its jobs take."""

from __future__ import annotations

import contextlib
import functools
import itertools
import os
from dataclasses import replace
from pathlib import Path

from clcbuild.builtins import forwarding, library, project_overrides, redeclaring
from clcbuild.builtins.layers import InstalledLayers
from clcbuild.builtins.library import Layer, Part
from clcbuild.errors import BuildError
from clcbuild.execution import timings
from clcbuild.execution.shared_results import Once
from clcbuild.frontend import cpp, layouts, leniency, runtime_defines, small_floats, splitting
from clcbuild.frontend.arch_sharing import ArchTests, are_alike, relative
from clcbuild.frontend.compiler import Compilation, Compiled, FrontEnd
from clcbuild.frontend.lookups import read_file
from clcbuild.ir import Module
from clcbuild.options import CPP_STANDARD, CPP_SUFFIX
from clcbuild.project.plan import Variant
from clcbuild.runtime.abi import Signature
from clcbuild.source import without_marks
from clcbuild.target import Spec

_SUB_GROUP_SIZE_FLAGS = ("-DCLCBUILD_SUB_GROUP_SIZE=__CLC_SUB_GROUP_SIZE",)


class VariantIr:
    """One variant's IR."""

    def __init__(self, variant: Variant, front_end: FrontEnd, installed: InstalledLayers, tests: ArchTests) -> None:
        self.variant = variant
        self.compiled: list[Compiled] = []
        """The front end's results for the user's own files."""
        self._used: dict[Spec, list[Compiled]] = {}  # One that was made for a relative of an arch may not be.
        self._tested_by_layers: set[Spec] = set()
        self._idle_overrides: dict[Spec, set[Path]] = {}
        self._front_end, self._installed, self._tests = front_end, installed, tests
        self._once = Once()

    def warnings(self) -> list[str]:
        """Once its archs are built."""
        specs = {self.representative(spec.compiled) for spec in self.variant.specs}
        found = {compiled.warnings for spec in specs for compiled in self._used[spec]}
        idle = [files for spec, files in self._idle_overrides.items() if spec in specs]
        if idle and "-w" not in self.variant.options.program_flags:
            found.update(map(project_overrides.idle_warning, set.intersection(*idle)))
        return sorted(found - {""})

    def check(self, spec: Spec) -> Compiled:
        """Raise clang's errors for an arch. This runs clang only where the build would."""
        shared = self._candidate(spec)
        if shared != spec:
            with contextlib.suppress(BuildError):
                if not (compiled := self.check(shared)).tests_arch or are_alike(spec.arch, shared.arch):
                    return compiled
        return self.program(spec)

    def representative(self, spec: Spec) -> Spec:
        """The arch to compile and optimise as: a relative of `spec`'s, unless that could show."""
        shared = self._candidate(spec)
        if shared == spec:
            return self._once(("widest", spec), lambda: self._beyond_relatives(spec))
        if not are_alike(spec.arch, shared.arch) and self._once(("tests", shared), lambda: self._tests_arch(shared)):
            return spec
        return self.representative(shared)

    def _beyond_relatives(self, spec: Spec) -> Spec:
        """The arch that it is compiled as, if that has the same IR and the optimiser would make the same of it."""
        other = relative(spec, spec.arch.compiled_as)
        with contextlib.suppress(BuildError):  # The build reports it.
            if other != spec and not self.program(spec).tests_arch:
                units = map(Module.parse, dict.fromkeys(itertools.chain(*self.pieces(spec))))
                is_alike = spec.target.optimises_alike(spec.arch, other.arch, units)
                if is_alike and self.pieces(other) == self.pieces(spec):
                    return other
        return spec

    def _candidate(self, spec: Spec) -> Spec:
        shared, folders = relative(spec, spec.arch.optimised_as), self._installed.plugin_folders
        return shared if shared == spec or folders(spec) == folders(shared) else spec

    def _tests_arch(self, spec: Spec) -> bool:
        try:
            if self.program(spec).tests_arch:
                return True
            self.pieces(spec)  # This compiles the overrides that it needs.
        except BuildError:
            return True
        return spec in self._tested_by_layers or any(compiled.tests_arch for compiled in self._used[spec])

    def pieces(self, spec: Spec) -> list[tuple[str, ...]]:
        """For each binary that the program is split into: the IR of its kernels, then that of their built-ins."""

        def link() -> list[tuple[str, ...]]:
            program, whole = self._use(self.program(spec), spec), not spec.target.splits
            pieces = self._once(("split", program, whole), lambda: _split(program, self.variant.only_kernel, whole))
            if not spec.target.links_library:
                return [(text,) for text, _ in pieces]
            layers = self.layers(spec)
            self._idle_overrides[spec] = set(project_overrides.idle_files(layers, self._installed_layers(spec)))
            select = functools.cache(functools.partial(library.select, layers=layers, spec=spec))
            select(tuple(sorted({symbol for _, needs in pieces for symbol in needs})))  # In few runs of clang.
            return [(text, *select(needs)) for text, needs in pieces]

        return self._once(("pieces", spec), link)

    def _use(self, compiled: Compiled, spec: Spec) -> str:
        self._used.setdefault(spec, []).append(compiled)
        return compiled.ir

    def texts(self, spec: Spec) -> dict[str, str]:
        """The program's own files and its generated text, by the names that line tables have for them."""
        root, generated = self.variant.root, self.variant.generated
        files = map(Path, self.program(self.representative(spec)).files)
        contents = {
            str(path.relative_to(root) if path.is_relative_to(root) else path): read_file(path) for path in files
        }
        texts = {name: (content or b"").decode(errors="surrogateescape") for name, content in contents.items()}
        return texts | ({generated.reference: generated.text} if generated.reference else {})

    def with_records(self, signature: Signature, spec: Spec) -> Signature:
        """With the layouts of any structs that it takes. They cost a run of clang for the program."""
        if not any(map(layouts.is_wanted, signature.parameters)):
            return signature
        read = self._once(("records", spec), lambda: layouts.read(Module.parse(self._program(spec, *layouts.FLAGS).ir)))
        return layouts.recorded(signature, read.get(signature.name, ()))

    def program(self, spec: Spec) -> Compiled:
        return self._once(("program", spec), lambda: self._program(spec))

    def _program(self, spec: Spec, *flags: str) -> Compiled:
        job = self._compilation(self.variant.sources, spec, "-cl-kernel-arg-info", *flags)
        defines = self.variant.runtime_defines
        if (generated := self.variant.generated).reference:
            text = without_marks(generated.text.encode(errors="surrogateescape")).decode(errors="surrogateescape")
            job = replace(job, text=f'#line 1 "{generated.reference}"\n{text}')
        try:
            return self._compile(job, spec)
        except BuildError as error:
            found = runtime_defines.as_constants(job, defines, lambda changed: self._compile(changed, spec))
            if not (found and spec.target.compiles_on_device):
                raise BuildError(f"{error}{runtime_defines.advice(found[0] if found else ())}") from None
        return runtime_defines.required(found[1], map(list(defines).index, found[0]))

    def _compile(self, job: Compilation, spec: Spec) -> Compiled:
        shared = relative(spec, spec.arch.compiled_as)
        watched = replace(job, arch=shared.arch, arch_macros=self._tests.names(spec.target))
        if shared == spec:
            return self._compile_once(watched, spec)
        with contextlib.suppress(BuildError):  # A header may refuse that arch alone.
            if not (compiled := self._compile_once(watched, shared)).tests_arch:
                return compiled
        return replace(self._compile_once(job, spec), tests_arch=True)

    def _compile_once(self, job: Compilation, spec: Spec) -> Compiled:
        def compile_once() -> Compiled:
            layers = functools.partial(self._installed_layers, spec)
            compiled, module = redeclaring.compile_with_all_overloads(job, self._run_clang, layers, self.variant.std)
            plain = small_floats.with_literal_structs(cpp.as_plain_c(module) if cpp.is_chosen(job.flags) else module)
            if plain is not module:
                compiled = replace(compiled, ir=str(plain))
            self.compiled.append(compiled)
            tests = self._tests.in_compiled(spec.target, compiled, module, [*self.variant.defines, job.text])
            return replace(compiled, tests_arch=tests)

        return self._once(job, compile_once)

    def _run_clang(self, job: Compilation) -> Compiled:
        return self._front_end.compile(job, self.variant.program, timings.FRONT_END)

    def _compilation(self, sources: tuple[Path, ...], spec: Spec, *extra: str, std: str = "") -> Compilation:
        variant, given = self.variant, self.variant.options.program_flags
        flags = (f"-cl-std={std or variant.std}", *(() if "-Werror" in given else leniency.WARNINGS), *given)
        flags += spec.arch.program_flags
        flags += ("-D__CLC_DEVICE_COMPILES",) if spec.target.compiles_on_device else _SUB_GROUP_SIZE_FLAGS
        flags += ("-source-date-epoch", os.environ.get("SOURCE_DATE_EPOCH") or "0")  # For __DATE__ and __TIME__.
        flags += (*variant.defines, *runtime_defines.flags(variant.runtime_defines), *extra)
        return Compilation(sources, variant.include_dirs, flags, spec.arch, variant.root, "", variant.ignore_includes)

    def layers(self, spec: Spec) -> list[Layer]:
        """Where the built-ins come from, the strongest first."""

        @functools.cache
        def compile_override(part: Part) -> Module:
            flags = [f"-D{name}={value}" for name, value in part.defines]
            std = CPP_STANDARD if part.path.suffix == CPP_SUFFIX else ""
            compiled = self._compile(self._compilation((part.path,), spec, *flags, std=std), spec)
            return Module.parse(self._use(compiled, spec))

        def compile_text(text: str) -> Module:
            job = Compilation((), (), (f"-cl-std={self.variant.std}", "-w"), spec.arch, self.variant.root, text)
            return Module.parse(self._run_clang(job).ir)

        installed, indexes = self._installed_layers(spec), map(self._installed.index, self.variant.overrides)
        own = [Layer(library.PROJECT, index, lambda parts: list(map(compile_override, parts))) for index in indexes]
        return [*own, *(forwarding.layer(each, installed, compile_text) for each in own), *installed]

    def _installed_layers(self, spec: Spec) -> list[Layer]:
        note_test = functools.partial(self._tested_by_layers.add, spec)
        return self._once(("layers", spec), lambda: self._installed.of(self.variant, spec, note_test))


def _split(program: str, only_kernel: str, whole: bool) -> list[tuple[str, tuple[str, ...]]]:
    module = Module.parse(program)
    lone = splitting.alone(module, only_kernel) if only_kernel and not whole else None
    return [(str(piece), library.needs(piece)) for piece in ([lone] if lone else splitting.split(module, whole=whole))]
