"""What the runtime may ask of the compiler. Each answer is a `dict` of plain values, and has these keys too:

tools      the files and folders of the toolchain, the library and the plugins
observed   the user's files that it depends on; see `clcbuild.project.freshness`
"""

from __future__ import annotations

import contextlib
import dataclasses
import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from clcbuild import toolchain
from clcbuild.codegen import jobs
from clcbuild.codegen.pipeline import Built, Pipeline
from clcbuild.errors import BuildError
from clcbuild.execution import background, limits
from clcbuild.execution.cache import digest
from clcbuild.execution.shared_results import Once
from clcbuild.execution.timings import Timings
from clcbuild.frontend import splitting
from clcbuild.identity import packages_of
from clcbuild.ir import Module, unquote
from clcbuild.package import manifests
from clcbuild.project import freshness, recipes
from clcbuild.project.observing import file_states
from clcbuild.project.plan import Variant, make_plan
from clcbuild.project.recipes import Recipe
from clcbuild.project.registry import Registry
from clcbuild.project.settings import load_settings, split_specs
from clcbuild.project.sources import HEADER_SUFFIXES, override_files
from clcbuild.signatures import kernel_functions
from clcbuild.target import Spec
from clcbuild.workers import Workers

Answer = dict[str, Any]
Choice = Mapping[str, Any]

#: A program of more kernels has them linked with their built-ins only when one is used.
_MOST_DESCRIBED = 8


class Answers:
    """Each public method is a topic for `clcbuild.on_demand.asking.ask`."""

    def __init__(self, workers: Workers, registry: Callable[[], Registry]) -> None:
        self._workers, self._load_registry = workers, registry
        self._running = Once()
        self._warm: set[Spec] = set()
        self._unclaimed = ""
        """The spec of a head start that no build has followed. A user who launches elsewhere gets no more of them."""

    @property
    def _registry(self) -> Registry:
        return self._load_registry()

    def installation(self) -> Answer:
        """The `kinds` of driver, and the `modules` that they need."""
        targets = list(self._registry.targets.values())
        modules = {name: str(path) for name, path in manifests.added_modules(targets, targets).items()}
        return {
            "tools": self._tools(),
            "kinds": sorted({target.device_kind for target in targets if target.driver}),
            "modules": modules,
        }

    def runtime(self) -> Answer:
        """The `digest` of the runtime with those."""
        installation = self.installation()
        tools = [*installation["tools"], *installation["modules"].values()]
        return {"tools": tools, "digest": manifests.runtime_digest(list(self._registry.targets.values()))}

    def archs(self, kind: str, name: str) -> Answer:
        """The `archs` that a name stands for on a kind of device, or else a `problem`. No name means the default."""
        target = next(target for target in self._registry.targets.values() if target.device_kind == kind)
        try:
            specs = self._registry.spec_list(f"{target.name}:{name}" if name else target.name, {})
        except BuildError as error:
            return {"tools": self._tools(), "problem": str(error)}
        return {"tools": self._tools(), "archs": [spec.arch.name for spec in specs]}

    def project(self, root: str, targets: str) -> Answer:
        """Each of a project's `programs`, as a family with its recipe. `targets` replace the project's, if any."""
        started, settings = time.time_ns(), load_settings(Path(root))
        settings = settings.with_targets(chosen) if (chosen := split_specs(targets)) else settings
        plan = make_plan(settings, Path(root), self._registry)
        programs: dict[str, list[Variant]] = {}
        for variant in plan:
            programs.setdefault(variant.program, []).append(variant)
        families = {
            name: manifests.family_entry(each, self._registry)
            | {"recipe": recipes.recipe_of(each[0], settings.package)}
            for name, each in programs.items()
        }
        # A header is a program once it has a kernel.
        patterns = {pattern for variant in plan for pattern in variant.patterns}
        matched = (os.path.join(root, name) for pattern in patterns for name in freshness.matches(root, pattern))
        files = [os.path.join(root, "pyproject.toml"), *(path for path in matched if path.endswith(HEADER_SUFFIXES))]
        return self._origins(plan, Path(root), files, started) | {"programs": families}

    def family(self, recipe: Recipe) -> Answer:
        """The same for the program of one recipe."""
        started = time.time_ns()
        with recipes.laid_out(recipe) as root:
            plan = recipes.plan_recipe(recipe, root, self._registry)
            origins = self._origins(plan, root, (), started, is_temporary=bool(recipe["files"]))
            return origins | manifests.family_entry(plan, self._registry)

    def describe(self, recipe: Recipe, choice: Choice, first: str, everywhere: bool, kernel: str | None) -> Answer:
        """A variant's `kernels`, without generating code, and a `snapshot` of the recipe with its files as they are.

        They are those for the spec `first`, or else for the first target that can compile it, or for all of those.
        With a `kernel`, the others may be left out. With None, a long program's have their names and no signatures.
        """
        started, found, errors = time.time_ns(), list[Built](), list[BuildError]()
        with recipes.laid_out(recipe) as root:
            (variant,) = recipes.plan_recipe(recipes.narrowed_to(recipe, choice), root, self._registry)
            wanted = [first] if self._knows(first) else []
            specs = [*self._registry.resolve(wanted, variant.family.target_tables)[:1], *variant.specs]
            for name in dict.fromkeys(spec.compiled.target.name for spec in specs):
                spec = next(spec for spec in specs if spec.compiled.target.name == name)
                likely = first if wanted and spec is specs[0] and not everywhere else ""
                try:
                    found.append(self._describe(dataclasses.replace(variant, specs=(spec,)), kernel, likely))
                except BuildError as error:
                    errors.append(error)
                if found and not everywhere:
                    break
            if not found:
                raise errors[0]
            answer = self._about(found, recipe, started)
            if not found[0].binaries:
                answer["kernels"] = dict.fromkeys(_kernel_names(found[0]))
            if kernel is None and answer["observed"]["files"]:
                read = [path for built in found for compiled in built.compiled for path in compiled.files]
                answer["snapshot"] = recipes.self_contained([variant], read, recipe["package"])[0]
            return answer

    def build(self, recipe: Recipe, choice: Choice, targets: Sequence[str], kernel: str) -> Answer:
        """A variant's `binaries`, which may hold only `kernel` if that names one. An unknown arch gives none."""
        started = time.time_ns()
        if not all(map(self._knows, targets)):
            return {"tools": self._tools(), "binaries": [], "kernels": {}, "warnings": []}
        if self._unclaimed in targets:
            self._unclaimed = ""
        with recipes.laid_out(recipe) as root, self._pipeline() as pipeline:
            (variant,) = recipes.plan_recipe(recipes.narrowed_to(recipe, choice, targets), root, self._registry)
            self._warm_up(variant.specs[0].compiled)
            (built,) = pipeline.run([dataclasses.replace(variant, only_kernel=kernel)], "binary")
            answer = self._about([built], recipe, started)
        has_variables = any(splitting.has_variables(Module.parse(each.ir)) for each in built.compiled if each.ir)
        answer["binaries"], merged = [], manifests.signatures(built)
        for binary in built.binaries:
            file = digest(binary.content) + (binary.spec.arch.suffix or binary.spec.target.suffix)
            entry = manifests.binary_entry(binary, file, merged)
            answer["binaries"].append(entry | {"content": binary.content, "has_variables": has_variables})
        return answer

    def _knows(self, spec: str) -> bool:
        """A driver may name an arch that is newer than its target."""
        name, colon, arch = spec.partition(":")
        return bool(spec) and (self._registry.target(name).arch(arch) is not None if colon else True)

    def _warm_up(self, spec: Spec) -> None:
        """A build of one kernel leaves a core idle."""
        if spec not in self._warm and limits.job_count() > 1:
            self._warm.add(spec)
            background.start(lambda: self._workers.run(jobs.warm_up, spec.target, spec.arch))

    def _describe(self, variant: Variant, kernel: str | None, likely: str) -> Built:
        """If a launch will probably need a build for its spec, `likely` names that. Spare cores then start on it."""
        likely, form = likely if limits.job_count() > 1 else "", "signatures"
        with self._pipeline() as pipeline:
            is_alone = bool(kernel)
            if kernel is None:
                if likely:
                    pipeline.start_usual_built_ins(variant)
                if len(names := _kernel_names(checked := pipeline.checked(variant))) > _MOST_DESCRIBED:
                    return checked
                is_alone = len(names) == 1
            if likely and is_alone and not self._unclaimed:
                self._unclaimed, form = likely, "head start"
            (built,) = pipeline.run([dataclasses.replace(variant, only_kernel=kernel or "")], form)
        return built

    def _pipeline(self) -> contextlib.closing[Pipeline]:
        return contextlib.closing(Pipeline(self._registry, self._workers, limits.job_count(), Timings(), self._running))

    def _about(self, builds: Sequence[Built], recipe: Recipe, started: int) -> Answer:
        watched = [path for built in builds for compiled in built.compiled for path in compiled.watched]
        watched += map(str, override_files(builds[0].variant.overrides))
        variants, kernels = [built.variant for built in builds], dict[str, Any]()
        for built in builds:
            for name, (_, parameters, required) in manifests.signatures(built).items():
                kernels.setdefault(name, (name, list(map(tuple, parameters)), required))
        origins = self._origins(variants, variants[0].root, watched, started, is_temporary=bool(recipe["files"]))
        origins["tools"] = self._tools([spec for variant in variants for spec in variant.specs])
        return origins | {"kernels": kernels, "warnings": [text for built in builds for text in built.warnings]}

    def _origins(
        self, plan: Sequence[Variant], root: Path, files: Iterable[str], started: int, *, is_temporary: bool = False
    ) -> Answer:
        """What is in a temporary root came from the question, and needs no watching."""
        paths = {*files, *(str(path) for variant in plan for path in variant.generated.inputs)}
        patterns = {pattern for variant in plan for pattern in variant.patterns + variant.generated.patterns}
        if is_temporary:
            top = next(folder for folder in (root, *root.parents) if folder.name.startswith("clcbuild-"))
            paths = {path for path in paths if not Path(path).is_relative_to(top)}
            patterns = set(filter(os.path.isabs, patterns))
        observed = freshness.observe(str(root), (), sorted(patterns))
        observed.update(root="" if is_temporary else str(root), files=file_states(paths, started))
        return {"observed": observed, "tools": self._tools()}

    def _tools(self, specs: Sequence[Spec] = ()) -> list[str]:
        """Each process looks at all of these, so a plugin that builds for none of `specs` has only its hooks here."""
        targets = (each.target for spec in specs for each in (spec, spec.compiled))
        used = {"clcbuild", *(name for target in targets for name in packages_of(target))}
        places = map(Path, self._registry.folders(()))
        code = [place / "__init__.py" if place.is_dir() and place.name not in used else place for place in places]
        overrides = (each for spec in specs for each in self._registry.overrides(spec.compiled))
        return [*toolchain.programs(), *map(str, [toolchain.LIBRARY, *code, *overrides])]


def _kernel_names(checked: Built) -> list[str]:
    """Clang's last result is that for the arch itself."""
    return [unquote(function.name) for function in kernel_functions(Module.parse(checked.compiled[-1].ir))]
