"""Compressed arrays come back exactly, and no entry can ask for much memory."""

import tracemalloc
import zlib

import numpy as np
import pytest
import safetensors.numpy

from tsetlinkit import ModelFileError
from tsetlinkit._files import container
from tsetlinkit._files.compression import MOST_GROWTH

RNG = np.random.default_rng(0)
ARRAYS = {
    "runs": (RNG.integers(3000, size=(200, 1)) + np.arange(20)).ravel().astype(np.int32),
    "signed": RNG.integers(-300, 300, (500, 3)).astype(np.int32),
    "extremes": RNG.choice([-(2**63), 2**63 - 1, 0], 900),
    "zeros": np.zeros(100_000, np.int64),
    "counts": RNG.integers(900, size=(3, 700)).astype(float),
    "signed zeros": RNG.choice([0.0, -0.0, 1], 900),
    "odd floats": RNG.choice([np.nan, np.inf, 1e300, 0.1, 2.0**64], 900),
}


@pytest.mark.parametrize("name", ARRAYS)
def test_an_array_comes_back_exactly_from_far_fewer_bytes(name, tmp_path):
    container.write(tmp_path / "file", {"key": 1}, {"a": (array := ARRAYS[name])}, compress=True)
    description, arrays = container.read(tmp_path / "file")
    assert (arrays["a"].dtype, arrays["a"].shape) == (array.dtype, array.shape)
    assert (description, arrays["a"].tobytes()) == ({"key": 1}, array.tobytes())
    stored = safetensors.numpy.load_file(tmp_path / "file")["a"]
    assert array.nbytes / MOST_GROWTH <= stored.nbytes < array.nbytes / 2


@pytest.mark.parametrize("array", [np.arange(100), np.frombuffer(RNG.bytes(5000), np.uint8)])
def test_small_arrays_and_noise_stay_plain(array, tmp_path):
    container.write(tmp_path / "file", {}, {"a": array}, compress=True)
    np.testing.assert_array_equal(safetensors.numpy.load_file(tmp_path / "file")["a"], array)


@pytest.mark.parametrize(
    ("change", "stream", "message"),
    [
        ({"shape": [2**40]}, None, "too large for its bytes"),
        ({"shape": [2**62] * 5000}, None, "too large for its bytes"),
        ({"shape": [9]}, None, "another size"),
        ({"shape": [11]}, None, "another size"),
        ({"shape": [-1]}, None, "shape must be"),
        ({"dtype": "object"}, None, "dtype must be"),
        ({"stored": "int64"}, None, "cannot be stored as"),
        ({"dtype": "float64", "stored": "float64"}, None, "only integers"),
        ({"level": 9}, None, "level"),
        ({}, b"not zlib at all", "cannot be decompressed"),
        ({}, zlib.compress(bytes(10))[:-1], "another size"),
        pytest.param({}, zlib.compress(bytes(8_000_000)), "another size", id="long stream"),
    ],
)
def test_a_wrong_entry_is_refused_in_little_memory(change, stream, message, tmp_path):
    entry = {"dtype": "int32", "shape": [10], "stored": "uint8", "differences": True} | change
    arrays = {"a": np.frombuffer(stream or zlib.compress(bytes(10)), np.uint8)}
    container.write(tmp_path / "file", {"compressed": {"a": entry}}, arrays)
    tracemalloc.start()
    try:
        with pytest.raises(ModelFileError, match=message):
            container.read(tmp_path / "file")
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()
