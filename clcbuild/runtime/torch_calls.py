"""Turns a call that PyTorch is tracing into a call of the package's operator.

torch.compile reads this code, apart from the functions that are marked to run outside the trace. It imports a module by
running it too, so the operator is defined outside the trace.
"""

from __future__ import annotations

import importlib
import json
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType, SimpleNamespace
from typing import Any, TypeVar

from .arguments import refusal
from .frameworks import NEEDS_GRADIENT
from .names import LAUNCH_KEYWORDS, order
from .torch_operator import COPY, OFFSET, OPERATOR, Form, maker, reference_to, torch, written_by
from .tracing import STAND_INS, is_traced

_Function = TypeVar("_Function", bound=Callable[..., Any])
_runs_outside_the_trace: Callable[[_Function], _Function] = torch.compiler.assume_constant_result
_symbolic: Any = importlib.import_module("torch.fx.experimental.symbolic_shapes")

_found = ModuleType("found")

_NOT_FOR_A_GRAPH = (
    "a call in a graph of PyTorch's must write a tensor, and cannot have stream=, other libraries' arrays, "
    "or a struct that is not given as bytes"
)
#: The kinds of form whose values the operator takes as its arguments.
_CHANGING = ("tensor", "integer", "real")
#: Each class of arguments, with what its instances are made from.
_WRAPPERS = {
    "Local": ("size",),
    "Strided": ("array",),
    "Image": ("array", "order", "type"),
    "Sampler": ("normalized", "addressing", "filter"),
}


def launch(kernel: Any, arguments: Any, named: Any, keywords: Any, defines: Mapping[str, Any]) -> None:
    """`keywords` has the values of `LAUNCH_KEYWORDS`, and `defines` the run-time defines beyond the kernel's own."""
    found = _operands(kernel, arguments, named, keywords, defines)
    if found is not None:
        _call_with_fixed_offsets(*found)
    elif is_traced():
        _launch_outside_the_graph(kernel, arguments, named, keywords, defines)
    else:
        raise TypeError(f"{kernel._compiled.title}: {_NOT_FOR_A_GRAPH}")


def _call_with_fixed_offsets(written: list[Any], *others: Any) -> None:
    """Where a written tensor's offset in its storage may change from run to run, Inductor may take it for 0."""
    offsets = [OFFSET(tensor).shape[0] if is_traced() else tensor.storage_offset() for tensor in written]
    if len(written) == 1 and not _symbolic.has_static_value(offsets[0]):
        OPERATOR([copy := COPY(written[0])], *others)
        written[0].copy_(copy)
        return
    for offset in offsets:  # Several may overlap, which their copies would not.
        _symbolic.guard_scalar(offset)
    OPERATOR(written, *others)


def as_operator(kernel: Any, arguments: Any, named: dict[str, Any]) -> tuple[Any, tuple[Any, ...]]:
    keywords = _take_keywords(named)
    found = _operands(kernel, arguments, named, keywords, {})
    if found is None:
        raise TypeError(f"{kernel._compiled.title}: {_NOT_FOR_A_GRAPH}")
    return OPERATOR, found


def _take_keywords(named: dict[str, Any]) -> list[Any]:
    return [named.pop(key, None) for key in LAUNCH_KEYWORDS]


def _operands(kernel: Any, arguments: Any, named: Any, keywords: Any, defines: Any) -> tuple[Any, ...] | None:
    """The operator's arguments. None if a graph cannot hold the call."""
    values, defines, (*ranges, device, stream) = _Values(), {**kernel._defines, **defines}, keywords
    form = values.form_of(((*arguments, *named.values()), tuple(defines.values()), *ranges, device))
    if values.refused or stream is not None:
        return None
    call, written, read, problem = _plan(kernel, form, tuple(named), tuple(defines))
    if problem:
        raise (TypeError if problem[0] == "TypeError" else ValueError)(problem[1])
    if not written:  # A compiler would drop it, and with it what it prints.
        return None
    tensors = values.tensors
    fakes = [] if is_traced() else [type(tensor).__name__ in STAND_INS for tensor in tensors]
    if any(fakes) and not all(fakes[at] for at in written):
        raise TypeError(f"{kernel._compiled.title}: a fake tensor has no memory, so the call cannot write a real one")
    reals = values.reals or None  # torch.export cannot save an empty list of them.
    return [tensors[at] for at in written], [tensors[at] for at in read], values.integers, reals, call


class _Values:
    """The parts of a call that may change from one run of a graph to the next."""

    def __init__(self) -> None:
        self.tensors: list[Any] = []
        self.integers: list[Any] = []
        self.reals: list[Any] = []
        self.refused = False

    def form_of(self, value: Any) -> Form:
        if value is None or isinstance(value, str):
            return "constant", value
        if isinstance(value, (bool, torch.SymBool)):
            return "constant", 1 if value else 0
        if isinstance(value, torch.Tensor):
            return self._tensor_form(value)
        if isinstance(value, (int, float, torch.SymInt, torch.SymFloat)) and _symbolic.has_static_value(value):
            return "constant", _symbolic.guard_scalar(value)
        if isinstance(value, (int, torch.SymInt)):
            self.integers.append(value)
            return "integer", len(self.integers) - 1
        if isinstance(value, (float, torch.SymFloat)):
            self.reals.append(value)
            return "real", len(self.reals) - 1
        if isinstance(value, bytes):
            return "bytes", *value
        if isinstance(value, (tuple, list)):
            return "tuple", *[self.form_of(each) for each in value]
        name = type(value).__name__
        if name == "Device":
            return "constant", value.name
        if name in _WRAPPERS:
            return name, *[self.form_of(getattr(value, field)) for field in _WRAPPERS[name]]
        if type(value).__module__ == "numpy" and name != "void" and getattr(value, "ndim", 1) == 0:
            return self.form_of(torch.as_tensor(value))
        self.refused = True
        return "constant", None

    def _tensor_form(self, tensor: Any) -> Form:
        """Its number, dtype, need of a gradient, and the number of the first tensor that may be the same.

        They are not merged, since in a traced `backward` an output `is` its gradient.
        """
        self.tensors.append(tensor)
        first = next(number for number, known in enumerate(self.tensors) if known is tensor)
        return "tensor", len(self.tensors) - 1, tensor.dtype, tensor.requires_grad and torch.is_grad_enabled(), first


@_runs_outside_the_trace
def _plan(kernel: Any, form: Form, names: tuple[str, ...], defines: tuple[str, ...]) -> tuple[Any, ...]:
    """The operator's text, and the numbers of the tensors that are written and only read; or else an error's parts."""
    _, (_, *given), *rest = form
    count, leaves = len(given) - len(names), _leaves(form)
    samples = maker(_placed(form[1], leaves))([_sample(leaf) for leaf in leaves])
    changed = set()
    try:
        compiled, _ = kernel._compiled.resolve(samples[:count], dict(zip(names, samples[count:], strict=True)))
        in_order = [given[place] for place in order(compiled.title, compiled.parameters, count, names)]
        places = written_by(compiled)
        for place, (parameter, argument) in enumerate(zip(compiled.parameters, in_order, strict=True)):
            for *_, needs_gradient, first in _leaves(argument, ["tensor"]):
                if needs_gradient:
                    raise refusal(compiled.title, parameter, ValueError(NEEDS_GRADIENT))
                if place in places:
                    changed.add(first)
    except (TypeError, ValueError) as error:
        return "", (), (), (type(error).__name__, str(error))
    # One that is passed twice counts as written both times, or else a compiler might let the kernel write to a copy.
    written = [tensor for tensor in _leaves(form, ["tensor"]) if tensor[-1] in changed]
    read = [tensor for tensor in _leaves(form, ["tensor"]) if tensor not in written]
    listed = [*written, *read, *_leaves(form, ["integer"]), *_leaves(form, ["real"])]
    whole = _placed(("tuple", ("tuple", *in_order), *rest), listed)
    call = json.dumps([reference_to(kernel._with(compiled, {})), places, defines, whole])
    return call, tuple(tensor[1] for tensor in written), tuple(tensor[1] for tensor in read), ()


def _leaves(form: Form, kinds: Sequence[str] = _CHANGING) -> list[Form]:
    if form[0] in kinds:
        return [form]
    return [leaf for part in form[1:] if isinstance(part, tuple) for leaf in _leaves(part, kinds)]


def _placed(form: Form, listed: list[Form]) -> Form:
    """With each tensor and number replaced by its place in `listed`."""
    if form[0] in _CHANGING:
        return "value", listed.index(form)
    return [_placed(part, listed) if isinstance(part, tuple) else part for part in form]


def _sample(leaf: Form) -> Any:
    """A value of the same type, to choose a variant by."""
    return SimpleNamespace(dtype=leaf[2]) if leaf[0] == "tensor" else 0 if leaf[0] == "integer" else 0.0


@torch.compiler.disable  # type: ignore[untyped-decorator]
def _launch_outside_the_graph(kernel: Any, arguments: Any, named: Any, keywords: Any, defines: Any) -> None:
    kernel = kernel._with(kernel._compiled, {**kernel._defines, **defines})
    kernel(*arguments, **named, **dict(zip(LAUNCH_KEYWORDS, keywords, strict=True)))


def item(container: Any, name: str) -> Any:
    """A program or a kernel. Finding it for the first time reads files."""
    return getattr(_found, _item(container, name))


@_runs_outside_the_trace
def _item(container: Any, name: str) -> str:
    return _keep(container[name])


def _keep(thing: object) -> str:
    """The trace can take an object from outside it only as an attribute of a module, whose name this gives."""
    setattr(_found, name := f"at_{id(thing)}", thing)
    return name


def variant(program: Any, choice: Mapping[str, Any], defines: Mapping[str, Any]) -> Any:
    """`program.variant`. Run-time defines stay in the graph, so that they may change without another compile."""
    names = _runtime_defines(program)
    defines = {**defines, **{key: value for key, value in choice.items() if key in names}}
    fixed = {
        key: _symbolic.guard_scalar(value) if type(value) is int else value
        for key, value in choice.items()
        if key not in names
    }
    program = getattr(_found, _variant(program, tuple(fixed), *fixed.values()))
    return _WithDefines(program, defines) if defines else program


@_runs_outside_the_trace
def _runtime_defines(program: Any) -> tuple[str, ...]:
    return tuple(program._define_types)


@_runs_outside_the_trace
def _variant(program: Any, keys: tuple[str, ...], *values: Any) -> str:
    return _keep(program.variant(**dict(zip(keys, values, strict=True))))


class _WithDefines:
    """A program within a trace, with run-time defines whose values are not known yet."""

    def __init__(self, program: Any, defines: Mapping[str, Any]) -> None:
        self._program, self._defines = program, defines

    def variant(self, /, **choice: Any) -> Any:
        return variant(self._program, choice, self._defines)

    def __getitem__(self, name: str) -> Callable[..., None]:
        kernel, defines = item(self._program, name), self._defines

        def call(*arguments: Any, **named: Any) -> None:
            keywords = _take_keywords(named)
            launch(kernel, arguments, named, keywords, defines)

        return call

    def __getattr__(self, name: str) -> Callable[..., None]:
        if name.startswith("__"):
            raise AttributeError(name)
        return self[name]
