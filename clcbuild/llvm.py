"""LLVM itself, through llvmlite. Only workers import this, because LLVM aborts on what it cannot compile."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from typing import Any, Literal, TypeAlias

import llvmlite.binding as binding

from clcbuild import toolchain
from clcbuild.arch import Arch
from clcbuild.errors import BuildError
from clcbuild.ir import Module, Type, Variable

__all__ = ["Machine", "NativeModule"]

#: An `llvmlite.binding.ModuleRef`.
NativeModule: TypeAlias = Any

if binding.llvm_version_info[0] != toolchain.LLVM_MAJOR:
    raise BuildError(
        f"llvmlite holds LLVM {binding.llvm_version_info[0]}, but clcbuild and its clang need {toolchain.LLVM_MAJOR}"
    )
binding.initialize_all_targets()
binding.initialize_all_asmprinters()
binding.initialize_native_asmparser()


def _target_machine(triple: str, cpu: str, features: str, level: int, model: str = "default") -> Any:
    target = binding.Target.from_triple(triple)
    return target.create_target_machine(cpu=cpu, features=features, opt=level, reloc="pic", codemodel=model)


_kept_target_machine = functools.cache(_target_machine)


class Machine:
    """LLVM's optimiser and code generator for one arch, for the length of one job."""

    def __init__(self, arch: Arch, optimise: bool, skipped: tuple[str, ...] = ()) -> None:
        self.arch = arch
        self.level = 3 if optimise else 0
        self._skipped = skipped
        self._create = _kept_target_machine if arch.reuses_machine else _target_machine
        self._machine = self._create(arch.triple, arch.cpu, arch.llvm_features, self.level)
        # A context of its own keeps type names, and so the output, independent of earlier jobs.
        self._context = binding.create_context()

    def vectorises(self, what: Literal["statements", "loops", "work-items"]) -> bool:
        """False without optimisation, and in a job that is tried again after LLVM crashed."""
        return self.level > 0 and what not in self._skipped

    def skip(self, *vectorisers: Literal["statements", "loops"]) -> None:
        """Have `optimise` leave these out."""
        self._skipped = (*self._skipped, *vectorisers)

    def economise(self, *skipped: Literal["statements", "loops"]) -> None:
        """Have `optimise` run LLVM's short pipeline, `-O1`, and without these vectorisers."""
        self.level = min(self.level, 1)
        self.skip(*skipped)

    def parse(self, source: Module | str | bytes) -> NativeModule:
        """Read IR text or bitcode."""
        if isinstance(source, bytes):
            return binding.parse_bitcode(source, self._context)
        return binding.parse_assembly(str(source), self._context)

    def link(self, units: Sequence[str]) -> NativeModule:
        module = self.parse(units[0])
        for unit in units[1:]:
            module.link_in(self.parse(unit))
        return module

    def run_passes(self, module: NativeModule, names: Iterable[str]) -> None:
        """Run passes by llvmlite's names: `sroa` for `add_sroa_pass`."""
        with binding.create_new_module_pass_manager() as manager, self._builder() as builder:
            for name in names:
                getattr(manager, f"add_{name}_pass")()
            manager.run(module, builder)

    def transform(self, module: Module, passes: Iterable[str]) -> Module:
        """`run_passes` from text to text."""
        with self.parse(module) as native:
            self.run_passes(native, passes)
            return Module.parse(str(native))

    def optimise(self, module: NativeModule) -> None:
        with self._builder() as builder, builder.getModulePassManager() as manager:
            manager.run(module, builder)

    def _builder(self) -> Any:
        tuning = binding.create_pipeline_tuning_options(speed_level=self.level)
        tuning.loop_vectorization, tuning.slp_vectorization = self.vectorises("loops"), self.vectorises("statements")
        # With a small code model LLVM makes tables of pointers relative, and aborts on those in `__constant` memory.
        costs = self._create(self.arch.triple, self.arch.cpu, self.arch.llvm_features, self.level, "large")
        return binding.create_pass_builder(costs, tuning)

    def sizes(self, module: Module, types: Sequence[Type]) -> list[int]:
        """The bytes that each of `types` takes in an array."""
        if not types:
            return []
        probes = module.only_types()
        for index, kind in enumerate(types):
            probes.add(Variable(f"size.{index}", kind, None, flags=("external",)))
        with self.parse(probes) as probe:
            layout = self._machine.target_data
            return [layout.get_abi_size(variable.global_value_type) for variable in probe.global_variables]

    def adopt(self, module: NativeModule) -> None:
        """Take over a module that was made for another system on the same processor."""
        module.triple, module.data_layout = self.arch.triple, str(self._machine.target_data)

    def set_option(self, option: str) -> None:
        """One of LLVM's own, such as `-name=false`. It lasts for the worker's life, so each job must give its value."""
        binding.set_option("", option)

    def assembly(self, module: NativeModule) -> str:
        return str(self._machine.emit_assembly(module))

    def object(self, module: NativeModule) -> bytes:
        return bytes(self._machine.emit_object(module))
