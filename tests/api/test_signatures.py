"""Reading kernels' signatures."""

from hypothesis import given, settings
from hypothesis import strategies as st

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
