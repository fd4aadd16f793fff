"""The library against clang's own declarations. `python tests/check_overloads.py --generate` leaves out nothing."""

import pytest

from support.overloads import declarations
from support.overloads.checks import SPECS, Checker, describe
from support.overloads.declarations import STANDARDS, Overload, added_by
from support.sampling import sample

pytestmark = pytest.mark.skipif(declarations.header_folder() is None, reason=f"needs {declarations.CLANG}'s opencl-c.h")


@pytest.fixture(scope="module", params=[SPECS[0], *sample(SPECS[1:], 1, "overloads")])
def checker(request):
    with Checker(request.param) as checker:
        yield checker


def test_no_declaration_of_opencl_c_1_2_is_overlooked():
    overloads = added_by(Checker(SPECS[0]).spec.arch, "CL1.2")
    extensions = ("amd_", "bitfield_", "bit_reverse", "dot_")
    overloads = [each for each in overloads if not (each.name == "dot" and "char4" in str(each))]
    core = [each for each in overloads if not each.name.startswith(extensions) and "_depth_t" not in str(each)]
    assert len(core) + len(["printf"]) == 11352


@pytest.mark.parametrize("std", STANDARDS)
def test_every_overload_that_an_arch_claims_links(checker, std):
    assert describe(checker.undefined(added_by(checker.spec.arch, std))) == []


@pytest.mark.parametrize("std", STANDARDS)
def test_a_program_can_call_each_by_the_same_symbol(checker, std):
    overloads = added_by(checker.spec.arch, std)
    # What a program may call hardly depends on the arch, so one has them all.
    chosen = overloads if checker.spec_name == SPECS[0] else sample(overloads, 200, checker.spec_name)
    assert describe(checker.uncallable(chosen, std)) == []


def test_cpp_calls_them_by_the_same_symbols():
    with Checker(SPECS[1]) as checker:
        overloads = [each for std in STANDARDS for each in sample(added_by(checker.spec.arch, std), 12, "C++")]
        assert describe(checker.uncallable(overloads, "CLC++2021")) == []


@pytest.mark.parametrize(("std", "count"), [("CL1.2", 8), ("CL2.0", 1), ("CL3.0", 1)])
def test_a_sample_comes_through_code_generation(checker, std, count):
    chosen = sample(added_by(checker.spec.arch, std), count, checker.spec_name)
    assert describe(checker.unbuildable(chosen, std)) == []


def test_each_check_notices_an_overload_that_does_not_exist():
    invented = [Overload("_Z3fmaiii", "fma", "int", ("int", "int", "int"))]
    with Checker(SPECS[0]) as checker:
        assert "undefined reference to 'fma(int, int, int)'" in describe(checker.undefined(invented))[0]
        assert "ambiguous" in describe(checker.uncallable(invented, "CL1.2"))[0]
        assert "ambiguous" in describe(checker.unbuildable(invented, "CL1.2"))[0]
