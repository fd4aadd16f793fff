"""Runs a plan's front ends and jobs side by side, through the cache."""

from __future__ import annotations

import contextlib
import itertools
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar, cast

from clcbuild.builtins import library
from clcbuild.builtins.layers import InstalledLayers
from clcbuild.builtins.variant_ir import VariantIr
from clcbuild.codegen import jobs
from clcbuild.codegen.failures import Failures
from clcbuild.errors import BuildError, CrashError
from clcbuild.execution import background, timings
from clcbuild.execution.cache import Cache, digest
from clcbuild.execution.progress import Progress
from clcbuild.execution.shared_results import Once
from clcbuild.execution.timings import Timings
from clcbuild.frontend.arch_sharing import ArchTests, relative
from clcbuild.frontend.compiler import Compiled, FrontEnd
from clcbuild.identity import job_identity
from clcbuild.project.plan import Variant
from clcbuild.project.registry import Registry
from clcbuild.runtime.abi import Signature
from clcbuild.target import Origin, Spec
from clcbuild.workers import Executor, Workers

T = TypeVar("T")

#: The pieces of one binary. A driver loads all of it for the first launch of any of its kernels.
_MOST_JOINED = 24
#: The variants whose IR stays in memory from their check to their build.
_MOST_KEPT = 128
_USUAL_BUILT_INS = ("_Z13get_global_idj", "_Z7barrierj")


class Binary(NamedTuple):
    """Some or all of a variant's kernels, built for one arch."""

    spec: Spec
    piece: int
    content: bytes
    signatures: tuple[Signature, ...]
    details: Mapping[str, Mapping[str, Any]]
    spills: Mapping[str, int]
    """The bytes for each work-item, of the kernels that have any."""


class Built(NamedTuple):
    """One variant, built for all of its archs."""

    variant: Variant
    binaries: Sequence[Binary]
    compiled: Sequence[Compiled]
    """The front end's results for the user's own files."""
    warnings: Sequence[str]


class Pipeline:
    """The machinery of one build, which `close` ends. It closes `executor` too.

    With the `running` of an earlier one, it waits for a job that this has started instead of running it again.
    """

    def __init__(
        self, registry: Registry, executor: Executor, job_count: int, measured: Timings, running: Once | None = None
    ) -> None:
        self._executor, self._timings, self._job_count = executor, measured, job_count
        self._cache = Cache()
        cores = threading.Semaphore(job_count)
        self._job_slots = threading.Semaphore(executor.remote_slots) if executor.remote_slots else cores
        # What clang has to compile, LLVM will too, and it can load meanwhile.
        on_miss = executor.warm_up if isinstance(executor, Workers) else None
        self._front_end = FrontEnd(self._cache, cores, measured, on_miss)
        self._tests = ArchTests()
        self._installed = InstalledLayers(self._front_end, registry, self._tests)
        # Threads only wait for processes, and many wait for the same one, so there are more than cores.
        self._window = 4 * (job_count + executor.remote_slots) + 8
        self._arch_threads = ThreadPoolExecutor(self._window)
        self._piece_threads = ThreadPoolExecutor(self._window)
        self._shared = Once()
        self._running = running or Once()

    def close(self) -> None:
        self._front_end.close()
        self._executor.close()
        for threads in (self._arch_threads, self._piece_threads):
            threads.shutdown(cancel_futures=True)
        self._cache.trim()

    def units(self, variant: Variant) -> VariantIr:
        return VariantIr(variant, self._front_end, self._installed, self._tests)

    def start_usual_built_ins(self, variant: Variant) -> None:
        """Have those that most kernels call compiled while clang still reads the program."""
        spec = variant.specs[0].compiled

        def compile_usual() -> None:
            shared = relative(spec, spec.arch.optimised_as)
            library.find(_USUAL_BUILT_INS, self._installed.of(variant, shared, lambda: None))

        if spec.target.links_library:
            self._piece_threads.submit(compile_usual)

    def checked(self, variant: Variant) -> Built:
        """Clang's part alone, which gives no binaries."""
        units = self.units(*self._settled([variant]))
        self._check([units], VariantIr.check, Progress(), Failures())
        warnings = {compiled.warnings: None for compiled in units.compiled if compiled.warnings}
        return Built(variant, [], units.compiled, list(warnings))

    def run(self, plan: Sequence[Variant], form: str, progress: Progress | None = None) -> Iterator[Built]:
        """Build the variants, and yield them in order. Only a window of them is in memory.

        `form` is `binary`, or `llvm` or `asm` for the code as text, or `signatures` for no code. `head start` gives
        those too, and leaves the optimiser running for a later build. Clang sees all of them first, which takes a small
        part of the time, so that all its errors come at once.
        """
        if sum(len(variant.specs) for variant in plan) == 1:
            self._front_end.idle_cores = self._job_count
        plan = self._settled(plan)
        progress = progress or Progress()
        kept = deque(map(self.units, plan[:_MOST_KEPT]))  # The others find clang's output again in the cache.
        if len(plan) > 1:
            progress.start(len(plan), "sources checked")
            everything = itertools.chain(kept, map(self.units, plan[_MOST_KEPT:]))
            self._check(everything, VariantIr.check, progress, Failures())
        progress.start(sum(len(variant.specs) for variant in plan), "binaries")
        remaining = (kept.popleft() if kept else self.units(variant) for variant in plan)
        window: deque[tuple[VariantIr, list[Future[list[Binary]]]]] = deque()
        while True:
            for units in itertools.islice(remaining, self._window + 1 - len(window)):
                once, specs = Once(), units.variant.specs
                futures = [self._arch_threads.submit(self._build, units, spec, form, once) for spec in specs]
                for future in futures:
                    future.add_done_callback(lambda done: None if done.cancelled() else progress.advance())
                window.append((units, futures))
            if not window:
                return
            failures = Failures()
            if built := _finish(*window.popleft(), failures):
                yield built
                continue
            # The others may lack a function too, which is quick to find.
            for future in (future for _, futures in window for future in futures):
                future.cancel()
            self._check(itertools.chain((units for units, _ in window), remaining), _link, Progress(), failures)

    def _check(
        self,
        variants: Iterable[VariantIr],
        step: Callable[[VariantIr, Spec], object],
        progress: Progress,
        failures: Failures,
    ) -> None:
        """Take each arch of each variant through `step`, and raise what then is in `failures`."""

        def check(units: VariantIr) -> Failures:
            found = Failures()
            for spec in units.variant.specs:
                with found.noting(units.variant, spec):
                    step(units, spec.compiled)
            progress.advance()
            return found

        for found in self._arch_threads.map(check, variants):
            failures.update(found)
        failures.report()

    def _settled(self, plan: Sequence[Variant]) -> Sequence[Variant]:
        """Without the keywords' macros that clash with names in C. The cache keeps what this compiles for the build."""

        def compile_variant(variant: Variant) -> None:
            units = self.units(variant)
            for spec in {spec.compiled.target.name: spec.compiled for spec in reversed(variant.specs)}.values():
                units.program(spec)

        def settle(variant: Variant) -> Variant:
            from clcbuild.project.keywords import without_clashes

            return without_clashes(variant, compile_variant) if variant.keywords else variant

        return list(self._arch_threads.map(settle, plan)) if any(variant.keywords for variant in plan) else plan

    def _build(self, units: VariantIr, spec: Spec, form: str, once: Once) -> list[Binary]:
        if spec.origin:
            origins = self._build(units, spec.origin, form, once)
            return self._derive(units, spec, origins) if form == "binary" else origins
        shared = units.representative(spec)
        pieces = units.pieces(shared)
        try:
            return self._generate(units, spec, shared, pieces, form, once)
        except BuildError as error:
            from clcbuild.codegen import diagnosis

            def build(probe: str) -> None:
                self._generate(units, spec, spec, [(probe,)], form, Once(), attempts=jobs.ATTEMPTS[:1])

            raise BuildError(diagnosis.located(str(error), units.variant, spec, self.units, build)) from None

    def _generate(
        self,
        units: VariantIr,
        spec: Spec,
        shared: Spec,
        pieces: Sequence[tuple[str, ...]],
        form: str,
        once: Once,
        attempts: Sequence[tuple[str, ...]] = jobs.ATTEMPTS,
    ) -> list[Binary]:
        variant = units.variant
        joins = form == "binary" and spec.target.joins and len(pieces) > 1
        first = spec if spec.arch.tuned_apart and len(variant.specs) == 1 else shared

        def build_piece(index: int) -> tuple[bytes, jobs.Optimised]:
            for skipped in attempts[:-1] if variant.options.optimise else ():
                with contextlib.suppress(CrashError):
                    return attempt(index, skipped)
            return attempt(index, attempts[-1])

        def attempt(index: int, skipped: tuple[str, ...]) -> tuple[bytes, jobs.Optimised]:
            enabled = variant.options.optimise
            source = (pieces[index], dict(variant.runtime_defines))

            def optimise(arch: Spec) -> jobs.Optimised:
                job = (variant, timings.OPTIMISE, jobs.optimise, arch, enabled, *source, skipped)
                return once((arch, index, skipped), lambda: self._job(*job))

            if form == "head start" and len(pieces) == 1 and not skipped:
                background.start(lambda: optimise(first))
            if form in ("signatures", "head start"):
                return b"", self._job(variant, timings.OPTIMISE, jobs.describe, shared, *source)
            if not (optimised := optimise(first)).suits_relatives and spec.arch.tuned_apart and first != spec:
                optimised = optimise(spec)
            if embedded := spec.target.embed(variant, spec.arch):
                units.compiled.append(Compiled("", "", embedded.files, embedded.files + embedded.absent))
                if not embedded.settled:
                    optimised = optimised._replace(signatures=tuple(map(Signature.as_declared, optimised.signatures)))
                return embedded.content, optimised
            wanted = "piece" if joins else form
            return self._job(variant, timings.GENERATE, jobs.emit, spec, enabled, optimised.bitcode, wanted), optimised

        others = self._piece_threads.map(build_piece, range(1, len(pieces)))
        built, binaries = itertools.chain([build_piece(0)], others), list[Binary]()
        while group := list(itertools.islice(built, _MOST_JOINED if joins else 1)):
            contents, modules = zip(*group, strict=True)
            content = self._job(variant, timings.GENERATE, jobs.join, spec, contents) if joins else contents[0]
            used = spec.target.resources(content) if form == "binary" else {}
            spills = {kernel: figures["spills"] for kernel, figures in used.items() if figures.get("spills")}
            signatures = tuple(units.with_records(each, shared) for module in modules for each in module.signatures)
            details = {name: each for module in modules for name, each in module.details.items()}
            binaries.append(Binary(spec, len(binaries), content, signatures, details, spills))
        return binaries

    def _derive(self, units: VariantIr, spec: Spec, origins: Sequence[Binary]) -> list[Binary]:
        variant, sources = units.variant, units.texts(spec.compiled)
        step = 1 if origins and origins[0].spec.target.joins else _MOST_JOINED

        def derive(start: int) -> Binary:
            group = origins[start : start + step]
            inputs = [Origin(each.content, each.signatures, sources) for each in group]
            content = self._job(variant, timings.GENERATE, jobs.derive, spec, inputs)
            signatures = tuple(signature for each in group for signature in each.signatures)
            details = {name: detail for each in group for name, detail in each.details.items()}
            return Binary(spec, start // step, content, signatures, details, {})

        return list(self._piece_threads.map(derive, range(0, len(origins), step)))

    def _job(self, variant: Variant, stage: str, function: Callable[..., T], spec: Spec, *arguments: object) -> T:
        identity = self._shared(("identity", type(spec.target)), lambda: digest(job_identity(spec.target)))
        key = digest(stage, identity, spec.target, spec.arch, *arguments)

        def fetch_or_run() -> Any:
            result = self._cache.get(key)
            if result is None:
                with self._job_slots, self._timings.measure(variant.program, stage):
                    result = self._executor.run(function, spec.target, spec.arch, *arguments)
                self._cache.put(key, result)
            return result

        # Variants often share a piece. While one builds it the others wait, and later ones find it in the cache.
        try:
            return cast(T, self._running(key, fetch_or_run))
        except BuildError as error:
            if explained := spec.target.explain(str(error)):
                raise BuildError(explained) from None
            from clcbuild.codegen import diagnosis

            raise type(error)(diagnosis.condensed(str(error))) from None
        finally:
            self._running.forget(key)


def _link(units: VariantIr, spec: Spec) -> None:
    units.pieces(units.representative(spec))


def _finish(units: VariantIr, futures: Sequence[Future[list[Binary]]], failures: Failures) -> Built | None:
    """Wait for a variant. None if it has added to `failures`."""
    binaries: list[Binary] = []
    for spec, future in zip(units.variant.specs, futures, strict=True):
        with failures.noting(units.variant, spec):
            binaries += future.result()
    if failures:
        return None
    warnings = [*units.warnings(), *_spill_warnings(units.variant, binaries)]
    return Built(units.variant, binaries, units.compiled, warnings)


def _spill_warnings(variant: Variant, binaries: Sequence[Binary]) -> Iterator[str]:
    spills: dict[str, list[str]] = {}
    for binary in binaries:
        for kernel, size in binary.spills.items():
            spills.setdefault(kernel, []).append(f"{binary.spec} ({size} bytes)")
    if "-w" not in variant.options.program_flags:
        for kernel, archs in spills.items():
            yield f"warning: {variant}.{kernel} spills registers to memory on {', '.join(archs)}"
