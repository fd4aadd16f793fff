"""Arguments by name."""

import numpy as np
import pytest

from support.repeated_calls import is_quick, warmed

SOURCE = """
kernel void digits(global int *out, int a, int b, int c) { *out = 100 * a + 10 * b + c; }
kernel void awkward(int stream, global int *out, int in, int self, int lambda, int lambda_) {
  *out = (((stream * 10 + in) * 10 + self) * 10 + lambda) * 10 + lambda_;
}
__attribute__((reqd_work_group_size(4, 2, 1))) kernel void fixed(void) {}
"""


@pytest.fixture(scope="module")
def program(build):
    return build(SOURCE)


def test_names_may_come_in_any_order_after_the_positions(program):
    out = np.zeros(1, np.int32)
    digits = warmed(program.digits, out, 0, 0, 0, global_size=1)
    assert is_quick(digits, out, 1, b=2, c=3, global_size=1)
    assert out[0] == 123
    digits(c=4, global_size=1, a=6, out=out, b=5)
    assert out[0] == 654
    digits.prepare(out, c=7, b=8, a=9, global_size=1)()
    assert out[0] == 987


def test_pythons_own_words_are_names_too(program):
    out = np.zeros(1, np.int32)
    program.awkward(1, out, in_=2, self=3, lambda_=5, **{"lambda": 4}, global_size=1)
    assert out[0] == 12345


@pytest.mark.parametrize(
    ("positions", "names", "problem"),
    [
        ((1, 2), {"cc": 3}, r"main.digits\(.*\) has no parameter 'cc'; did you mean 'c'"),
        ((1, 2, 3), {"localsize": 1}, "did you mean 'local_size'"),
        ((1, 2), {"b": 3}, "got the argument 'b' twice"),
        ((), {"b": 3}, "has no argument for 'a', 'c'"),
        ((1, 2, 3, 4), {"c": 3}, "takes 4 arguments, not 6"),
        ((1,), {"c": 3, "b": 0.5}, "the argument 'int b' must be an integer"),
    ],
)
def test_a_wrong_name_is_refused(program, positions, names, problem):
    out = np.zeros(1, np.int32)
    with pytest.raises(TypeError, match=problem):
        program.digits(out, *positions, **names, global_size=1)
    assert not out.any()


def test_a_parameter_named_like_a_launch_keyword_goes_by_position(program):
    rest = {"out": np.zeros(1, np.int32), "in": 2, "self": 3, "lambda": 4, "lambda_": 5}
    with pytest.raises(TypeError, match="'stream' is a launch keyword, so give it by position"):
        program.awkward(stream=1, **rest, global_size=1)


def test_a_kernel_tells_its_largest_group(program):
    assert program.digits.max_work_group_size("cpu") == 1024
    assert program.fixed.max_work_group_size("cpu") == 8
