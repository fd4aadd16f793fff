"""`exp` comes closest to its bound just below the overflow, so every input there is tried."""

import numpy as np
import pytest

from support.building import Builder


@pytest.mark.parametrize("erring", ["above", "below"])
def test_the_largest_results_are_within_3_ulp(tmp_path_factory, erring):
    source = "kernel void k(global float *p) { p[get_global_id(0)] = exp(p[get_global_id(0)]); }"
    first, last = np.float32([88.3, 88.72283]).view(np.int32)
    values = np.arange(first, last + 1, dtype=np.int32).view(np.float32)
    exact = np.exp(values.astype(float))
    Builder(f"emulator:sm_80@{erring}", tmp_path_factory)(source).k(values, global_size=len(values))
    assert np.abs(values - exact).max() <= 3 * 2.0**104  # From 2^127 on, that is an ULP.
