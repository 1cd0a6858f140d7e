"""Arrays of 0 and 1 are packed as NumPy packs them, and no other value slips through."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from parity import seeds, widths

from tsetlinkit._base.bits import unpack
from tsetlinkit._engines.native import KERNELS, packed_if_bits

DTYPES = ["?", "u1", "i1", "i2", "f2", "i4", ">i4", "f4", "u8", "f8", ">f8", "g"]
LAYOUTS = {
    "by row": np.ascontiguousarray,
    "by column": np.asfortranarray,
    "strided": lambda array: np.repeat(array, 2, axis=1)[:, ::2],
    "images by column": lambda array: np.asfortranarray(array[:, :, None]),
}


@pytest.mark.parametrize("kernel", KERNELS)
@settings(max_examples=150)
@given(
    seed=seeds,
    n_rows=st.integers(1, 70) | st.just(1100),
    n_bits=widths,
    dtype=st.sampled_from(DTYPES),
    layout=st.sampled_from(list(LAYOUTS)),
    at_the_end=st.booleans(),
)
def test_packing(kernel, seed, n_rows, n_bits, dtype, layout, at_the_end):
    rng = np.random.default_rng(seed)
    ones = rng.random((n_rows, n_bits)) < 0.5
    array = ones.astype(dtype)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TSETLINKIT_KERNEL", kernel)
        words = packed_if_bits(LAYOUTS[layout](array))
        assert_array_equal(unpack(words, n_bits), ones)
        assert np.bitwise_count(words).sum() == ones.sum()
        if dtype != "?":
            other = rng.choice([0.5, np.nan, -1] if array.dtype.kind == "f" else [2, 3, 127])
            array.flat[-1 if at_the_end else rng.integers(array.size)] = other
            assert packed_if_bits(LAYOUTS[layout](array)) is None


def test_a_negative_zero_is_zero():
    assert packed_if_bits(np.array([[-0.0, 1.0]])).tolist() == [[2]]


def test_any_byte_but_zero_is_a_true_boolean():
    assert packed_if_bits(np.uint8([[0, 255, 1]]).view(bool)).tolist() == [[6]]
