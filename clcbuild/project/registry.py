"""Finds the plugins, and turns target specs into archs."""

from __future__ import annotations

import functools
import importlib
import inspect
import operator
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import pluggy

from clcbuild import hookspecs
from clcbuild.errors import BuildError, unknown
from clcbuild.execution import distributions
from clcbuild.project.table_reader import read_table
from clcbuild.target import Arch, DerivedTarget, Spec, Target
from clcbuild.workers import Executor

T = TypeVar("T")


class Registry:
    """The installed plugins, and any `extra` ones by name. Without `extra_archs`, no target's settings add an arch."""

    def __init__(self, extra: Mapping[str, object] | None = None, *, extra_archs: bool = True) -> None:
        self._extra_archs = extra_archs
        self._manager = pluggy.PluginManager("clcbuild")
        self._manager.add_hookspecs(hookspecs)
        for name, value, module, attribute in distributions.plugins():
            try:
                loaded = importlib.import_module(module)
                self._manager.register(operator.attrgetter(attribute)(loaded) if attribute else loaded, value)
            except Exception as error:
                raise BuildError(f"plugin {name!r} ({value}) is broken: {error!r}") from error
        for name, plugin in (extra or {}).items():
            self._manager.register(plugin, name)
        try:
            self._manager.check_pending()
        except pluggy.PluginValidationError as error:
            raise BuildError(f"a plugin is broken: {error}") from error
        self.targets = self._ask("clcbuild_targets", _by_name)

    @functools.cached_property
    def default_targets(self) -> list[str]:
        return self._ask("clcbuild_default_targets", lambda answers: [str(spec) for each in answers for spec in each])

    def _ask(self, hook: str, read: Callable[[Any], T], **arguments: object) -> T:
        """What `read` makes of a hook's result. A fault is put down to the fewest plugins that bring it about."""

        def call(without: Sequence[object]) -> T:
            return read(self._manager.subset_hook_caller(hook, without)(**arguments))

        try:
            return call(())
        except Exception as error:
            if isinstance(error, BuildError) and hook == "clcbuild_executor":
                raise  # The address is at fault.
            innocent, blamed = list[object](), []
            for each in self._manager.subset_hook_caller(hook, ()).get_hookimpls():  # The last to be called first.
                try:
                    call([*innocent, each.plugin])
                except Exception as again:
                    if type(again) is type(error):
                        innocent.append(each.plugin)
                        error = again  # With several broken plugins, it is that of one that remains.
                        continue
                blamed.append(repr(each.plugin_name))
            names = " and ".join(sorted(set(blamed)))
            if isinstance(error, _ClaimedTwice):
                raise BuildError(f"plugins {names} both claim the target {str(error)!r}") from None
            raise BuildError(f"plugin {names} is broken: {error!r}") from error

    def resolve(self, specs: Iterable[str], tables: Mapping[str, Mapping[str, Any]]) -> list[Spec]:
        """The archs that `specs` name, each once, with `tables` as their targets' settings."""
        for name in tables:
            self._configured(name, tables)
        resolved = {str(spec): spec for text in specs for spec in self.spec_list(text, tables)}
        for target in {spec.target.name: spec.target for spec in resolved.values()}.values():
            if self._extra_archs:
                resolved |= {str(spec): spec for spec in (Spec(target, arch) for arch in target.extra_archs())}
            if target.companions:
                resolved |= {str(spec): spec for spec in self.resolve(target.companions, tables)}
        return list(resolved.values())

    def spec_list(self, text: str, tables: Mapping[str, Mapping[str, Any]]) -> list[Spec]:
        """The archs that one spec names, without those that its target adds."""
        name, colon, arch_name = (part.strip() for part in text.partition(":"))
        target, specs = self._configured(name, tables), []
        for wanted in [arch_name] if colon else target.default_archs():
            arch = target.arch(wanted)
            if arch is None:
                raise BuildError(unknown(f"{name} arch", wanted, (arch.name for arch in target.archs())))
            origin = self._origin(target, arch, tables) if isinstance(target, DerivedTarget) else None
            specs.append(Spec(target, arch, origin))
        return specs

    def _origin(self, target: DerivedTarget, arch: Arch, tables: Mapping[str, Mapping[str, Any]]) -> Spec:
        origin = self.spec_list(target.origin(arch), tables)[0]
        adapted = target.adapt_origin(origin.target)
        return Spec(adapted, adapted.arch(origin.arch.name) or origin.arch, origin.origin)

    def _configured(self, name: str, tables: Mapping[str, Mapping[str, Any]]) -> Target:
        target = self.target(name)
        return read_table(type(target), tables[name], f"tool.clcbuild.target.{name}") if name in tables else target

    def overrides(self, spec: Spec) -> list[Path]:
        """Other plugins' override folders for an arch, the strongest first."""
        return self._ask("clcbuild_overrides", _existing_folders, target=spec.target, arch=spec.arch)

    def executor(self, address: str) -> Executor:
        found: Executor | None = self._ask("clcbuild_executor", lambda answer: answer, address=address)
        if found is None:
            raise BuildError(f"no installed plugin takes the scheduler address {address!r}")
        return found

    def folders(self, specs: Iterable[Spec]) -> list[str]:
        """Where the host's and the plugins' code is, and their overrides for `specs`."""
        modules = [sys.modules[__name__], *filter(inspect.ismodule, self._manager.get_plugins())]
        files = [
            Path(sys.modules[module.__name__.partition(".")[0]].__file__ or module.__file__ or "") for module in modules
        ]
        places = {file.parent if file.name == "__init__.py" else file for file in files}
        for spec in dict.fromkeys(specs):
            places.update(filter(None, [spec.target.overrides, *self.overrides(spec)]))
        return sorted(str(place) for place in places if not places.intersection(place.parents))

    def target(self, name: str) -> Target:
        """The installed target of this name, with its default settings."""
        if name not in self.targets:
            for target in sorted(self.targets.values(), key=lambda each: isinstance(each, DerivedTarget)):
                if (name and name == target.device_kind) or any(name == arch.name for arch in target.archs()):
                    meant = target.name if name == target.device_kind else f"{target.name}:{name}"
                    raise BuildError(f"unknown target {name!r}; did you mean {meant!r}?")
            raise BuildError(unknown("target", name, self.targets))
        return self.targets[name]


class _ClaimedTwice(Exception):
    """Its text is a target's name."""


def _by_name(answers: Iterable[Iterable[Target]]) -> dict[str, Target]:
    targets: dict[str, Target] = {}
    for offered in ({target.name: target for target in answer} for answer in answers):
        if taken := offered.keys() & targets.keys():
            raise _ClaimedTwice(min(taken))
        targets |= offered
    return dict(sorted(targets.items()))


def _existing_folders(answers: Sequence[str | Path]) -> list[Path]:
    for answer in answers:
        if not Path(answer).is_dir():
            raise NotADirectoryError(str(answer))
    return [Path(answer).absolute() for answer in answers]
