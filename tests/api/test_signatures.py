"""Reading kernels' signatures."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clcbuild.errors import BuildError
from clcbuild.runtime import abi
from support.projects import PTX

_PARAMETERS = st.tuples(
    st.sampled_from(["", "global", "global const", "constant", "local", "global volatile"]),
    st.sampled_from(sorted(abi.SCALARS)),
    st.sampled_from([1, 2, 3, 4, 8, 16]),
    st.booleans(),
)


@settings(max_examples=5)
@given(st.lists(_PARAMETERS, min_size=12, max_size=24))
def test_a_signature_is_read_through_typedefs_and_qualifiers(build, parameters):
    lines, declared = ["#pragma OPENCL EXTENSION cl_khr_fp16 : enable"], []
    for index, (space, scalar, width, aliased) in enumerate(parameters):
        name = f"{scalar}{width if width > 1 else ''}"
        lines.append(f"typedef {name} alias{index};")
        declared.append(f"{space} {f'alias{index}' if aliased else name} {'*' if space else ''}p{index}")
    signature = build("\n".join([*lines, f"kernel void k({', '.join(declared)}) {{}}"]), targets=[PTX]).k.signature
    kinds = {"": abi.NUMBER, "local": abi.LOCAL}
    assert [(each.kind, each.element, each.width, each.writable) for each in signature.as_declared().parameters] == [
        (kinds.get(space, abi.BUFFER), scalar, width, bool(space) and "const" not in space)
        for space, scalar, width, _ in parameters
    ]


_BOTH_PROCESSORS = ["cpu:x86-64", "cpu:aarch64"]
_HOLDER = "template <class T> struct Holder {{ int a; T v {}; }}; kernel void k(int n, Holder<float8> held) {{}}"


@pytest.mark.parametrize("targets", [["cpu:aarch64"], [*_BOTH_PROCESSORS, PTX]])
def test_a_pointer_to_wide_vectors_has_their_size_as_its_alignment_on_any_arch(build, targets):
    pointers = "global float8 *a, constant double16 *b, local long3 *c, global const int16 (*d)[2][3], global char3 *e"
    signature = build(f"kernel void k({pointers}) {{}}", targets=targets).k.signature
    assert [each.align for each in signature.parameters] == [32, 128, 32, 64, 4]


def test_the_parameter_is_named_whose_type_differs_under_one_name(build):
    with pytest.raises(BuildError, match=r"(?s)one signature.*the type of 'held' differs between them$"):
        build(_HOLDER.format(""), std="CLC++2021", targets=_BOTH_PROCESSORS)


def test_a_templates_wide_member_can_be_aligned_as_on_the_other_targets(build):
    source = _HOLDER.format("__attribute__((aligned(sizeof(T))))")
    assert build(source, std="CLC++2021", targets=_BOTH_PROCESSORS).k.signature.parameters[1].size == 64
