"""Long blocks are cut into stretches, each with its own copies of what its addresses are made from."""

import numpy as np
from numpy.testing import assert_array_equal

from clcbuild import stretches
from clcbuild.ir import I32
from support.passes import module


def test_each_later_stretch_makes_its_addresses_from_a_pointer_of_its_own():
    stores = (f"  %at{n} = getelementptr i32, ptr %p, i64 {n}\n  store i32 {n}, ptr %at{n}\n" for n in range(1200))
    unit = module(f"define void @f(ptr %p) {{\n{''.join(stores)}  ret void\n}}")
    assert stretches.cut(unit, hide=lambda value, out: out.call("hidden", I32, value)) == ["f"]
    steps = [each for each in unit.find("getelementptr") if each.name.startswith("%at")]
    roots = [each.address for each in steps]
    assert [roots.count(each) for each in dict.fromkeys(roots)] == [250, 250, 250, 250, 200]


def test_a_kernel_of_many_accesses_keeps_their_places_and_order(build_each):
    lines = "".join(f"p[i + {row + 1} * n] += p[i + {row} * n] ^ {row};\n" for row in range(520))
    kernel = build_each(f"kernel void k(global uint *p, int n) {{ int i = get_global_id(0);\n{lines}}}").k
    values = np.random.default_rng(0).integers(0, 2**32, (521, 70), np.uint32)
    expected = values.copy()
    for row in range(520):
        expected[row + 1] += expected[row] ^ np.uint32(row)
    kernel(values, 70, global_size=70)
    assert_array_equal(values, expected)


def test_a_long_block_is_divided_on_the_cpu_with_source_lines_too(build):
    lines = "".join(f"x = x * 3 + (x >> {step % 7 + 1});\n" for step in range(1000))
    source = f"kernel void k(global uint *p) {{ p += get_global_id(0); uint x = *p;\n{lines} *p = x; }}"
    kernel = build(source, options=["-g"]).k
    expected = (values := np.arange(40, dtype=np.uint32)).copy()
    for step in range(1000):
        expected = expected * 3 + (expected >> step % 7 + 1)
    kernel(values, global_size=40)
    assert_array_equal(values, expected)
