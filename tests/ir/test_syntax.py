"""Splitting text into words."""

from hypothesis import given
from hypothesis import strategies as st

from clcbuild.ir import syntax

_NESTED = st.recursive(
    st.sampled_from(["i32 1", 'c"a,(b"', "ptr @x"]),
    lambda inner: st.tuples(st.sampled_from(["()", "[]", "{}", "<>"]), st.lists(inner, max_size=3)).map(
        lambda pair: pair[0][0] + ", ".join(pair[1]) + pair[0][1]
    ),
)


@given(st.lists(_NESTED, max_size=4))
def test_a_list_splits_only_at_its_own_commas(items):
    assert syntax.fields(f"f({', '.join(items)}) #0, (x)") == [[f"f({', '.join(items)})", "#0"], ["(x)"]]
    assert [" ".join(words) for words in syntax.fields(", ".join(items))] == items


def test_a_cast_after_a_plain_pointers_type_is_not_its_address_space():
    cast = "addrspacecast (ptr addrspace(3) @x to ptr)"
    assert syntax.words(f"ptr {cast}") == ["ptr", *cast.split(" ", 1)]
