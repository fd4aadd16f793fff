"""Builds a package. The commands, the build hooks and the pytest plugin share this one call."""

from __future__ import annotations

import contextlib
import os
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from clcbuild import toolchain
from clcbuild.codegen.pipeline import Built, Pipeline
from clcbuild.execution import limits
from clcbuild.execution.progress import Progress
from clcbuild.execution.timings import Timings
from clcbuild.package.output import replacing
from clcbuild.package.results import Result
from clcbuild.package.writer import PackageWriter
from clcbuild.project import freshness
from clcbuild.project.hooks import packaging_warning
from clcbuild.project.observing import UNSETTLED, file_states
from clcbuild.project.plan import Variant, make_plan
from clcbuild.project.registry import Registry
from clcbuild.project.settings import Settings, environment_targets, load_settings, read_settings
from clcbuild.project.sources import is_installed, override_files
from clcbuild.toolchain import LIBRARY
from clcbuild.workers import Executor, Workers

__all__ = ["Registry", "Resources", "Result", "Settings", "build_package", "load_settings", "read_settings"]


@dataclass(frozen=True)
class Resources:
    """What a build runs on."""

    registry: Registry = field(default_factory=Registry)
    jobs: int = field(default_factory=limits.job_count)
    scheduler: str = field(default_factory=lambda: os.environ.get("CLCBUILD_SCHEDULER", ""))
    workers: Workers | None = None
    """Local workers that are already starting."""
    timings: Timings = field(default_factory=Timings)

    def pipeline(self) -> contextlib.closing[Pipeline]:
        executor: Executor = (
            self.registry.executor(self.scheduler) if self.scheduler else self.workers or Workers(self.jobs)
        )
        return contextlib.closing(Pipeline(self.registry, executor, self.jobs, self.timings))


def build_package(
    settings: Settings,
    root: Path,
    output: Path,
    resources: Resources | None = None,
    *,
    watch: bool = False,
    targets: Sequence[str] | None = None,
) -> Result:
    """Build what `settings` describe, with paths from `root`, into the importable package `output`.

    Warnings go to standard error. On any failure, `output` stays as it was. With `watch`, the package
    belongs to the project's source tree, and checks on import that it is up to date. `targets` are those that
    replaced the project's own in `settings`, and that a rebuild should keep.
    """
    started = time.time_ns()
    root, resources = root.absolute(), resources or Resources()
    plan = make_plan(settings, root, resources.registry)
    own_files = {variant.program: set[str]() for variant in plan}
    overrides = {folders: override_files(folders) for folders in {variant.overrides for variant in plan}}
    for variant in plan:
        own_files[variant.program].update(map(str, [*variant.generated.inputs, *overrides[variant.overrides]]))
    inputs = {path for files in own_files.values() for path in files if os.path.isfile(path)}
    patterns = {pattern for variant in plan for pattern in variant.patterns + variant.generated.patterns}
    observed = freshness.observe(str(root), (), sorted(patterns))
    warnings: dict[str, None] = {}
    if watch and (problem := packaging_warning(root)):
        print(problem, file=sys.stderr)
        warnings[problem] = None
    with replacing(output) as folder:
        writer = PackageWriter(folder, resources.registry, settings.package)
        for built in compile_plan(plan, resources):
            writer.add(built)
            warnings.update(dict.fromkeys(built.warnings))
            for compiled in built.compiled:
                inputs.update(compiled.files)
                own_files[built.variant.program].update(compiled.watched)
        for program, shipped in writer.finish(may_compile=watch).items():
            inputs.update(shipped)
            own_files[program].update(shipped)
        watched = set[str]().union(*own_files.values())
        pyproject = str(root / "pyproject.toml")
        table = freshness.table_state(str(root)) if watch else None
        states = file_states({pyproject, *watched}, started)
        observed.update(root=str(root), files=states)
        if watch:
            chosen = ",".join(targets or environment_targets() or ())
            # Only our table counts in pyproject.toml, unless a generator read it.
            record = _relocatable(
                observed | {"files": {path: states[path] for path in watched & states.keys()}}, root, output
            )
            whole, places = states[pyproject], {os.path.join(root, path): at for at, path in enumerate(record["files"])}
            record["programs"] = {
                program: sorted(places[path] for path in files if path in places)
                for program, files in own_files.items()
            }
            writer.watch(record | {"targets": chosen, "pyproject": [whole, None if whole == UNSETTLED else table]})
    specs = (spec.compiled for variant in plan for spec in variant.specs)
    tools = (str(LIBRARY), *toolchain.programs(), *resources.registry.folders(specs))
    repeatable = not any(variant.generated.reference for variant in plan)
    return Result(tuple(sorted(inputs)), tuple(warnings), observed, tools, repeatable)


def write_empty_package(settings: Settings, root: Path, output: Path, registry: Registry) -> None:
    """One that belongs to the project and is wholly out of date, so that it compiles each program as that is used."""
    with replacing(output) as folder:
        writer = PackageWriter(folder, registry, settings.package)
        writer.finish(may_compile=True)
        record = _relocatable({"files": {}, "patterns": {}}, root.absolute(), output)
        writer.watch(record | {"programs": {}, "targets": "", "pyproject": [UNSETTLED, None]})


def _relocatable(observed: dict[str, Any], root: Path, output: Path) -> dict[str, Any]:
    """With paths from the project, and apart from what is installed: that may go away with the build environment."""

    def relative(path: str) -> str:
        return path.removeprefix(os.path.join(root, ""))

    files = {relative(path): state for path, state in observed["files"].items() if not is_installed(Path(path))}
    patterns = {pattern: found for pattern, found in observed["patterns"].items() if not is_installed(Path(pattern))}
    root_place, place = root.resolve(), output.resolve()
    home = os.path.relpath(root_place, place) if root_place.drive == place.drive else str(root_place)
    installed = {path: state for path, state in observed["files"].items() if state and is_installed(Path(path))}
    return {"root": home, "files": files, "patterns": patterns, "installed": installed}


def compile_plan(plan: Sequence[Variant], resources: Resources, form: str = "binary") -> Iterator[Built]:
    """Run the pipeline, showing progress and each distinct warning."""
    progress = Progress(sys.stderr)
    shown = set()
    try:
        with resources.pipeline() as pipeline:
            for built in pipeline.run(plan, form, progress):
                for warning in built.warnings:
                    if warning not in shown:
                        shown.add(warning)
                        progress.clear()
                        print(warning, file=sys.stderr)
                yield built
    finally:
        progress.clear()
