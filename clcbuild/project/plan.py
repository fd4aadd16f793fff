"""Turns settings into the list of what to compile: program x variant x arch."""

import dataclasses
import glob
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from clcbuild.errors import BuildError
from clcbuild.options import CPP_STANDARD, CPP_SUFFIX, parse_options
from clcbuild.project.narrowing import narrowed
from clcbuild.project.registry import Registry
from clcbuild.project.settings import DEFAULT_STANDARD, CommonSettings, ProgramSettings, Retargeted, Settings, Value
from clcbuild.project.sources import files, folders, is_plain_header, locate
from clcbuild.project.table_reader import read_table
from clcbuild.project.variants import combinations
from clcbuild.runtime.variants import macro_text
from clcbuild.source import BLOCK_COMMENT, COMMENT, LITERAL, Generated, Source
from clcbuild.target import Spec

_MACRO = re.compile(r"[A-Za-z_]\w*(\([\w\s,.]*\))?")


class Family(NamedTuple):
    """What a program's variants share, beyond their own fields. More of them can be planned from it."""

    name: str
    """That of its table, whose generator may yield programs of other names."""
    table: ProgramSettings
    defines: tuple[str, ...]
    """The flags that no variant key gives."""
    targets: tuple[str, ...]
    target_tables: Mapping[str, Mapping[str, Any]]
    on_demand: bool


@dataclass(frozen=True)
class Variant(Source):
    """A translation unit, with what to build it for. One without `specs` stands for a program with none built ahead."""

    specs: tuple[Spec, ...]
    patterns: tuple[str, ...]
    """Glob patterns, from the root, that a new source or override would match."""
    family: Family = dataclasses.field(compare=False)
    keywords: frozenset[str] = frozenset()
    """The macros that are also its generator's keywords; see `clcbuild.project.keywords`."""
    only_kernel: str = ""
    """If it names one, the others may be left out."""


def make_plan(settings: Settings, root: Path, registry: Registry) -> list[Variant]:
    """Every variant of every program."""
    programs = {name: (program, files(root, program.sources)) for name, program in settings.programs.items()}
    found = files(root, settings.sources)
    headers = set(filter(is_plain_header, found))
    for path in [path for path in found if path not in headers] or found:
        # macOS may spell an accent as two characters.
        name = path.stem if path.stem.isascii() else _composed(path.stem)
        program, sources = programs.setdefault(name, (ProgramSettings(), []))
        if not sources and not program.generator:
            sources.append(path)
        elif not any(map(path.samefile, sources)):
            raise BuildError(
                f"two programs are named {name!r}: {sources[-1] if sources else program.generator} and {path}; "
                "rename one, or list it under another name in [tool.clcbuild.programs]"
            )
    if not programs:
        raise BuildError("nothing to build: set tool.clcbuild.sources")
    for name, (program, sources) in programs.items():
        if not sources and not program.generator:
            others = ", ".join(each for each in programs if programs[each][1])
            raise BuildError(f"the program {name!r} has no sources" + f"; those that do are: {others}" * bool(others))
    plan: list[Variant] = []
    makers: dict[str, str] = {}
    for name, (program, sources) in programs.items():
        for variant in _variants(name, program, tuple(sources), settings, root, registry):
            if makers.setdefault(variant.program, name) != name:
                raise BuildError(
                    f"two programs are named {variant.program!r}: "
                    f"one comes from {makers[variant.program]!r} and one from {name!r}"
                )
            plan.append(variant)
        if name not in makers and name not in makers.values():
            raise BuildError(f"the generator {program.generator!r} yields no program")
    return plan


def plan_program(name: str, program: ProgramSettings, package: str, root: Path, registry: Registry) -> list[Variant]:
    """The variants of a table that needs nothing from a project's, and may have no sources."""
    sources = tuple(files(root, program.sources))
    return list(_variants(name, program, sources, Settings(package=package), root, registry))


def _composed(text: str) -> str:
    import unicodedata

    return unicodedata.normalize("NFC", text)


def _variants(
    name: str,
    program: ProgramSettings,
    sources: tuple[Path, ...],
    project: Settings,
    root: Path,
    registry: Registry,
) -> Iterator[Variant]:
    options = parse_options(project.options + program.options)
    tables = _target_tables(project, program)
    for target, installed in registry.targets.items():
        if implied := installed.settings_from(options):
            tables[target] = {**implied, **tables.get(target, {})}
    targets = next(each for each in (program.targets, project.targets, registry.default_targets) if each is not None)
    if not targets:
        raise BuildError(f"the program {name!r} has no targets")
    if program.targets and isinstance(project, Retargeted):
        targets = narrowed(_single(project.targets or ()), _single(program.targets), registry)
    specs = tuple(registry.resolve(_single(targets), tables))
    include_dirs = folders(root, program.include_dirs + project.include_dirs + options.include_dirs, "include")
    overrides = folders(root, program.overrides + project.overrides, "overrides")
    located = [locate(root, text) for text in project.sources + program.sources]
    located += [(folder, f"**/*{suffix}") for folder in overrides for suffix in (".cl", CPP_SUFFIX)]
    starts = [str(base.relative_to(root) if base.is_relative_to(root) else base) for base, _ in located]
    patterns = tuple(os.path.join(glob.escape(start), rest) for start, (_, rest) in zip(starts, located, strict=True))
    runtime_defines = project.runtime_defines | program.runtime_defines
    (own_std, own), (project_std, inherited) = _language(program), _language(project)
    inherited = {macro: flag for macro, flag in inherited.items() if macro not in program.runtime_defines}
    on_demand = bool(project.on_demand if program.on_demand is None else program.on_demand)
    blank = Variant(
        program=name,
        choice={},
        root=root,
        sources=sources,
        include_dirs=include_dirs,
        overrides=overrides,
        std=own_std or _standard_of(sources) or project_std or DEFAULT_STANDARD,
        defines=tuple((inherited | own).values()),
        options=options,
        specs=(),
        generated=Generated(),
        ignore_includes=project.ignore_includes + program.ignore_includes,
        runtime_defines=runtime_defines,
        patterns=patterns,
        family=Family(name, program, tuple((inherited | own).values()), tuple(_single(targets)), tables, on_demand),
    )
    choices = list(combinations(name, program, on_demand=on_demand))
    if not choices:
        if program.generator:
            raise BuildError(f"the program {name!r} must build one variant, which shows what its generator needs")
        _check_runtime_defines(blank, inherited | own | _define_flags(dict.fromkeys(program.variants, 0)))
        yield blank
    for choice, macros in choices:
        fixed = inherited | own | _define_flags(macros)
        variant = dataclasses.replace(blank, choice=choice, defines=tuple(fixed.values()), specs=specs)
        _check_runtime_defines(variant, fixed)
        yield from _generated(variant, program, project, registry) if program.generator else [variant]


def _check_runtime_defines(variant: Variant, fixed: Mapping[str, str]) -> None:
    for macro in variant.runtime_defines:
        if not (macro.isidentifier() and macro.isascii()):
            raise BuildError(f"{macro!r} is not a macro name")
        if fixed.get(macro, "").startswith("-D") or macro in variant.choice:
            raise BuildError(
                f"the program {variant.program!r} gives {macro} a value both in runtime-defines and at build time"
            )


def _standard_of(sources: Iterable[Path]) -> str | None:
    """A project's version of OpenCL C is not meant for its files of C++."""
    return CPP_STANDARD if any(path.suffix.lower() == CPP_SUFFIX for path in sources) else None


def _single(targets: Iterable[str]) -> list[str]:
    return [spec for text in targets for spec in text.split(",")]


def _generated(variant: Variant, program: ProgramSettings, project: Settings, registry: Registry) -> Iterator[Variant]:
    """What a program's generator makes of one of its variants."""
    from clcbuild.project.generators import generate

    programs, origin = generate(program.generator, variant.root, variant.program, variant.choice, project.package)
    keywords = frozenset(key for key, values in program.variants.items() if isinstance(values, tuple))
    for name, content in programs.items():
        if isinstance(content, str):
            made = [
                dataclasses.replace(variant, program=name, generated=origin._replace(text=content), keywords=keywords)
            ]
        else:
            own = _yielded_table(name, content, program)
            sources = (*variant.sources, *files(variant.root, own.sources[len(program.sources) :]))
            if not sources and not own.generator:
                raise BuildError(f"the program {name!r}, which {program.generator!r} yields, has no sources")
            made = [_also_from(origin, each) for each in _variants(name, own, sources, project, variant.root, registry)]
        yield from made


def _yielded_table(name: str, table: Mapping[str, Any], parent: ProgramSettings) -> ProgramSettings:
    """It adds to the generator's own table as a program's adds to the project's."""
    where = f"{parent.generator}: {name}"
    if parent.variants:
        raise BuildError(f"{where}: a generator with variants yields texts; move the variants into the yielded table")
    own = read_table(ProgramSettings, table, where)
    if own.generator == parent.generator:
        raise BuildError(f"{where}: a yielded table needs another generator than the one that yields it")
    return dataclasses.replace(
        own,
        sources=parent.sources + own.sources,
        targets=parent.targets if own.targets is None else own.targets,
        std=own.std or parent.std,
        on_demand=parent.on_demand if own.on_demand is None else own.on_demand,
        include_dirs=own.include_dirs + parent.include_dirs,
        defines=parent.defines | own.defines,
        options=parent.options + own.options,
        overrides=own.overrides + parent.overrides,
        ignore_includes=parent.ignore_includes + own.ignore_includes,
        runtime_defines=parent.runtime_defines | own.runtime_defines,
        target=_target_tables(parent, own),
    )


def _target_tables(outer: CommonSettings, inner: CommonSettings) -> dict[str, dict[str, Any]]:
    return {name: outer.target.get(name, {}) | inner.target.get(name, {}) for name in outer.target | inner.target}


def _also_from(origin: Generated, variant: Variant) -> Variant:
    own = variant.generated
    inputs, patterns = origin.inputs + own.inputs, origin.patterns + own.patterns
    return dataclasses.replace(
        variant, generated=Generated(own.reference or origin.reference, own.text, inputs, patterns)
    )


def _language(table: CommonSettings) -> tuple[str | None, dict[str, str]]:
    """One table's OpenCL C version and macros, either of which it may give as a key or as an option."""
    options = parse_options(table.options)
    if table.std and options.std and table.std != options.std:
        raise BuildError(f"std is {table.std}, but the options have -cl-std={options.std}; keep one of them")
    flags = {re.split("[(=]", flag[2:])[0]: flag for flag in options.defines}
    return table.std or options.std, flags | _define_flags(table.defines)


def _define_flags(macros: Mapping[str, Value]) -> dict[str, str]:
    """Each macro's flag, by its name without parameters."""
    flags = {}
    for name, value in macros.items():
        if not _MACRO.fullmatch(name):
            raise BuildError(f"{name!r} is not a macro name")
        # clang would cut the value at its first line break.
        text = re.sub(r"\\\r?\n", "", macro_text(value))
        text = re.sub(f"({LITERAL}|{BLOCK_COMMENT})|{COMMENT}", r"\1", text) if "\n" in text else text
        flags[name.partition("(")[0]] = f"-D{name}={' '.join(text.splitlines())}"
    return flags
