"""The PyTorch operator that stands for a launch in a graph, and its two helpers. One serves all a package's kernels.

It takes the call's tensors and symbolic numbers, and as JSON the rest: the kernel, and how those make up its arguments.
So a graph that was saved or cached needs nothing from the process that traced it.
"""

from __future__ import annotations

import functools
import importlib
import json
import operator
import re
import sys
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from . import abi
from .arguments import Local
from .compiled import Compiled

torch: Any = sys.modules["torch"]

_SCHEMA = "(Tensor(a!)[] written, Tensor[] read, SymInt[] integers, Scalar[]? reals, str call) -> ()"
#: A kernel may have been given its arguments' strides, so a compiler must keep them. The first that there is counts.
_TAGS = ("needs_exact_strides", "needs_fixed_stride_order")

#: An argument without its tensors and numbers: a word for its kind, and then its parts.
Form = Sequence[Any]
#: Takes the operator's tensors and numbers in one list.
_Maker = Callable[[list[Any]], Any]

_PACKAGE = __name__.rsplit(".", 2)[0]

_kernels: dict[str, Any] = {}


def reference_to(kernel: Any) -> str:
    """Its program, variant and name. Programs that were compiled at run time may share those, and get a number."""
    compiled, number = kernel._compiled, 0
    while True:
        reference = json.dumps([compiled.title.rpartition(".")[0], compiled.variant.choice, compiled.name, number])
        if _kernels.setdefault(reference, kernel)._compiled is compiled:
            return reference
        number += 1


def _referred_to(reference: str) -> Any:
    if reference not in _kernels:
        program, choice, name, _ = json.loads(reference)
        _kernels[reference] = sys.modules[_PACKAGE].programs[program].variant(**choice)[name]
    return _kernels[reference]


def maker(form: Form) -> _Maker:
    kind, *parts = form
    if kind == "value":
        return operator.itemgetter(parts[0])
    if kind in ("constant", "bytes"):
        constant = parts[0] if kind == "constant" else bytes(parts)
        return lambda _: constant
    makers = list(map(maker, parts))
    if kind == "tuple":
        return lambda values: tuple([make(values) for make in makers])
    module = "images" if kind in ("Image", "Sampler") else "strided"
    wrapper = Local if kind == "Local" else getattr(importlib.import_module(f".{module}", __package__), kind)
    return lambda values: wrapper(*[make(values) for make in makers])


@functools.lru_cache(maxsize=1024)
def _launcher(call: str) -> Callable[[list[Any]], None]:
    reference, written, names, form = json.loads(call)
    plain, make = _referred_to(reference), maker(form)
    compiled = plain._compiled
    parameters = _as_traced(compiled, written)

    def launch(values: list[Any]) -> None:
        arguments, defines, total, local, offset, device = make(values)
        kernel = plain._with(compiled, dict(zip(names, defines, strict=True))) if names else plain
        kernel(*arguments, global_size=total, local_size=local, global_offset=offset, device=device)
        if compiled.parameters is not parameters:  # The launch has compiled it for a device on which it writes more.
            _as_traced(compiled, written)

    return launch


def written_by(compiled: Compiled) -> list[int]:
    """The places of the pointers and images that a kernel may write."""
    return [at for at, each in enumerate(compiled.parameters) if each.writable and each.kind in (abi.BUFFER, abi.IMAGE)]


def _as_traced(compiled: Compiled, written: list[int]) -> object:
    """The kernel's parameters, unless it now writes what the graph takes for unchanged."""
    if more := [compiled.parameters[at].declaration for at in written_by(compiled) if at not in written]:
        raise RuntimeError(
            f"{compiled.title} may write '{more[0]}', which it did not when it was traced; trace it again"
        )
    return compiled.parameters


def _run(written: list[Any], read: list[Any], integers: list[int], reals: list[float] | None, call: str) -> None:
    launch, tensors = _launcher(call), [*written, *read]
    values = [*tensors, *integers, *(reals or ())]
    if not (torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)):
        launch(values)
        return
    # torch.export keeps only the forward half of an autograd.Function. That must run, and must not be trained through.
    with torch.no_grad():
        launch(values)
    for tensor in written:
        _WithoutGradient.apply(tensor, json.loads(call)[0], *(each for each in tensors if each is not tensor))


class _WithoutGradient(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, written: Any, reference: str, *others: Any) -> Any:
        context.title = _referred_to(reference)._compiled.title
        context.mark_dirty(written)
        return written

    @staticmethod
    def backward(context: Any, gradient: Any) -> NoReturn:
        raise RuntimeError(f"{context.title} has no gradient in an exported program")


def _copy(tensor: Any) -> Any:
    """With the same strides and no offset. As an operator, it is a copy that no compiler leaves out."""
    return tensor.new_empty_strided(tensor.shape, tensor.stride()).copy_(tensor)


def _offset(tensor: Any) -> Any:
    """An empty tensor whose first size is `storage_offset()`, which torch.compile cannot trace where it is fixed."""
    return tensor.new_empty(tensor.storage_offset(), 0)


def _define() -> list[Any]:
    """The operators, and the library that they live as long as."""
    name = re.sub(r"[^A-Za-z0-9]+", "_", f"launch_{_PACKAGE}")
    while hasattr(torch.ops.clcbuild, name):  # The package has been imported anew.
        name += "_again"
    library = torch.library.Library("clcbuild", "FRAGMENT")
    stride_tags = [getattr(torch.Tag, tag) for tag in _TAGS if hasattr(torch.Tag, tag)]
    tags = torch.Tag.pt2_compliant_tag, *stride_tags[:1]
    library.define(name + _SCHEMA, tags=tags)
    library.impl(name, _run, "CompositeExplicitAutograd")
    library.impl(name, lambda *_: None, "Meta")
    helpers = {f"copy_for_{name}": _copy, f"offset_for_{name}": _offset}
    for helper, function in helpers.items():
        library.define(f"{helper}(Tensor tensor) -> Tensor", tags=tags)
        library.impl(helper, function, "CompositeExplicitAutograd")
        library.impl(helper, function, "Meta")
    return [*(getattr(torch.ops.clcbuild, each).default for each in (name, *helpers)), library]


OPERATOR, COPY, OFFSET, _library = _define()
