"""Turns each kernel into a function that runs a span of work-groups.

    void clc_run_NAME(const void *block, void *scratch, int64_t first_group, int64_t end_group)

`scratch` belongs to the calling thread: the kernel's "scratch" bytes, then those of its `__local` arguments.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from clcbuild import entry
from clcbuild.ir import Module
from clcbuild.llvm import Machine
from clcbuild.signatures import Kernel
from clcbuild.target import Lowered
from clcbuild_cpu import (
    Vectors,
    address_spaces,
    barriers,
    conversions,
    denormals,
    effort,
    gangs,
    groups,
    items,
    local_memory,
    names,
    private_memory,
    sub_groups,
    tolerance,
    turns,
)
from clcbuild_cpu.scratch import Scratch
from clcbuild_cpu.workers import Worker


def lower(
    module: Module,
    kernels: Sequence[Kernel],
    machine: Machine,
    vectors: Vectors | None,
    sub_group_size: int | None = None,
) -> Lowered:
    """With `vectors`, kernels also get code for gangs."""
    module = names.rename_clashes(module)
    # This decides whether a 512-bit argument takes one register or two, so a caller and its callee could disagree.
    module.drop_attributes('"min-legal-vector-width"')
    tolerance.tolerate_faults(module)
    conversions.saturate(module)
    sub_groups.define(module, kernels, machine, sub_group_size)
    variables = local_memory.find_variables(module, machine)
    crowded = private_memory.crowded_functions(module, machine)
    talkers = turns.prepare(module)
    waiting = [*talkers, *module.users([barriers.SUSPEND, *talkers])]
    for name in set(crowded).difference(waiting):
        module.add(private_memory.marked_brief(module.functions[name]))
    # Barriers, turns and these variables are rewritten in one function for each kernel, so all must be inlined.
    shared = [*waiting, *crowded, *module.users([*address_spaces.QUERIES, *variables, *crowded])]
    for name in shared:
        module.add(module.functions[name].inlined())
    kernels = [replace(kernel, parameters=tuple(map(tolerance.unaligned, kernel.parameters))) for kernel in kernels]
    for kernel in kernels:
        entry.check_group_size(kernel)
        items.add_work_item(module, kernel)
    tiles = {kernel: gangs.tile_width(module, kernel) for kernel in kernels if vectors}
    flat = gangs.flatten(module, map(items.name_for, filter(gangs.may_be_wide, kernels))) if vectors else []
    if shared or flat:
        earlier = [module.functions[items.name_for(kernel)] for kernel in kernels]
        more = gangs.PREPARING_PASSES if flat else turns.PREPARING_PASSES if talkers else ()
        layout = module.layout
        if flat:  # For vectors, 64 bits are no natural width. LLVM then keeps narrower values apart.
            module.layout = ["n8:16:32" if part[1:2].isdigit() and part[0] == "n" else part for part in layout]
        module = machine.transform(module, barriers.PREPARING_PASSES + more)
        for before in earlier:  # What LLVM inferred about them, such as that they use no scratch memory, will not last.
            module.add(before.with_body_of(module.functions[before.name]))
    workers: dict[Kernel, list[Worker]] = {}
    details: dict[str, dict[str, Any]] = {}
    for kernel in kernels:
        item = Worker(items.name_for(kernel), Scratch())
        module.add(local_memory.move_to_scratch(module.functions[item.name], variables, item.scratch))
        workers[kernel], details[kernel.signature.name] = [item], {"local_bytes": item.scratch.size}
        takes_turns = turns.add_turns(module, module.functions[item.name])
        if vectors and item.name in flat and not takes_turns:
            workers[kernel] = gangs.add_gangs(module, kernel, item, vectors, machine, tiles[kernel])
    if flat:
        module.layout = layout
    everyone = [worker for each in workers.values() for worker in each]
    if crowded:
        _relieve_stacks(module, everyone, machine)
    module = _make_resumable(module, everyone, machine)
    effort.plan_loops(module, list(workers.values()), machine)
    effort.economise(machine, list(workers.values()))
    for kernel in kernels:
        own = details[kernel.signature.name]
        for worker in workers[kernel]:
            function = address_spaces.answer_queries(
                module.functions[worker.name], own["local_bytes"], worker.scratch.size
            )
            function = function.with_linkage("internal")
            module.add(function.inlined() if worker.is_inlined else function.with_attributes("noinline"))
        own["scratch"] = groups.add_exported(module, kernel, workers[kernel])
        own["barriers"], own["lanes"] = len(workers[kernel][0].stops.urgencies), workers[kernel][-1].lanes
        own["along"] = workers[kernel][-1].along
    conversions.expand(module)
    denormals.flush_where_asked(module, machine.arch)
    address_spaces.check_all_answered(module)
    return Lowered(module, details, suits_relatives=not any(worker.gains_from_avx512 for worker in everyone))


def _relieve_stacks(module: Module, workers: Sequence[Worker], machine: Machine) -> None:
    crowded, waiting = private_memory.crowded_functions(module, machine), set(module.users(barriers.SUSPENDS))
    for worker in workers:
        if worker.name in crowded and worker.lanes == 1:
            item, waits = module.functions[worker.name], worker.name in waiting
            module.add(private_memory.move_to_scratch(item, worker.scratch, module, machine, waits=waits))


def _make_resumable(module: Module, workers: Sequence[Worker], machine: Machine) -> Module:
    waiting = set(module.users(barriers.SUSPENDS))
    if any(worker.lanes > 1 and worker.name in waiting for worker in workers):
        module = machine.transform(module, gangs.CLEANING_PASSES)
    module, found = barriers.make_resumable(module, {worker.name: worker.scratch for worker in workers}, machine)
    for worker in workers:
        worker.stops = found.get(worker.name, worker.stops)
    return module
