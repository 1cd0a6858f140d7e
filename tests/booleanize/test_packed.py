import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import cross_val_predict

from tsetlinkit import (
    Booleanizer,
    CoalescedTsetlinClassifier,
    FuzzyTsetlinClassifier,
    InputError,
    PackedBits,
    RuleClassifier,
    TsetlinClassifier,
    TsetlinRegressor,
)
from tsetlinkit._base.bits import pack
from tsetlinkit._engines.native import packed_if_bits

X = np.random.default_rng(0).integers(0, 2, (90, 70), dtype=np.uint8)
Y = X[:, 3] & ~X[:, 68]
OCTETS = np.packbits(X, axis=1)


@pytest.mark.parametrize("bitorder", ["big", "little"])
@pytest.mark.parametrize("shape", [(1,), (8,), (64,), (65,), (5, 7), (28, 28, 3)])
def test_it_stands_for_the_unpacked_array(shape, bitorder):
    bits = np.random.default_rng(0).integers(0, 2, (500, *shape), dtype=np.uint8)
    octets = np.asfortranarray(np.packbits(bits.reshape(500, -1), axis=1, bitorder=bitorder))
    packed = PackedBits(octets, shape, bitorder=bitorder)
    assert packed.shape == bits.shape
    assert_array_equal(octets, np.packbits(bits.reshape(500, -1), axis=1, bitorder=bitorder))
    for rows in slice(None), slice(9, 2, -2), [4, 4, 1], np.arange(500) % 3 == 0:
        assert_array_equal(np.asarray(packed[rows]), bits[rows])


@pytest.mark.parametrize(
    ("model", "shape"),
    [
        (TsetlinClassifier(10, n_epochs=2), (70,)),
        (TsetlinClassifier(10, n_epochs=2, patch_shape=(2, 3)), (7, 10)),
        (TsetlinRegressor(10, n_epochs=2, patch_shape=3), (35, 2)),
        (CoalescedTsetlinClassifier(10, n_epochs=2), (7, 5, 2)),
        (FuzzyTsetlinClassifier(10, n_epochs=2), (70,)),
        (RuleClassifier(2), (70,)),
    ],
)
def test_models_take_it_without_unpacking(model, shape, monkeypatch):
    model, plain = clone(model).set_params(random_state=0), X.reshape(-1, *shape)
    expected = clone(model).fit(plain, Y)._sums(plain)
    monkeypatch.delattr(PackedBits, "__array__")
    packed = PackedBits(OCTETS, shape)
    model.fit(packed, Y)
    assert np.ptp(expected)
    assert_array_equal(model._sums(packed), expected)
    assert_array_equal(model._sums(plain), expected)


def test_cross_validation_selects_its_rows():
    model = TsetlinClassifier(10, n_epochs=2, random_state=0)
    expected = cross_val_predict(model, X, Y, cv=3)
    assert_array_equal(cross_val_predict(model, PackedBits(OCTETS, 70), Y, cv=3), expected)


def test_after_training_on_numbers_its_bits_are_the_numbers_0_and_1():
    booleanizer = Booleanizer().fit(np.random.default_rng(0).normal(size=(50, 70)))
    assert_array_equal(booleanizer.transform(PackedBits(OCTETS, 70)), booleanizer.transform(X))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: PackedBits(X, 70), "packs into 9 bytes, but the array has 70"),
        (lambda: PackedBits(OCTETS, X.shape), r"shape=X.shape\[1:\]"),
        (lambda: PackedBits(OCTETS.astype(int), 70), "uint8"),
        (lambda: PackedBits(np.packbits(X), 70), "rows by bytes"),
        (lambda: PackedBits(OCTETS, 70.0), "shape must be"),
        (lambda: PackedBits(OCTETS, 66), "a 1 after their 66 bits"),
        (lambda: PackedBits(OCTETS, 70, bitorder="little"), "bitorder='little'"),
        (lambda: PackedBits(OCTETS, 70, bitorder="msb"), "bitorder must be"),
        (lambda: PackedBits(OCTETS, 70)[3], "whole rows"),
        (lambda: PackedBits(OCTETS, 70)[:, :8], "whole rows"),
        (lambda: Booleanizer().fit(PackedBits(OCTETS[:0], 70)), "no rows"),
        (lambda: Booleanizer().fit(X).transform(PackedBits(OCTETS, 72)), "72 features"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(InputError, match=message):
        make()


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", [bool, "u1", "i1", ">i2", "i8", "f2", "f8"])
def test_arrays_of_bits_are_checked_and_packed_in_every_piece(dtype, order):
    bits = np.random.default_rng(0).integers(0, 2, (9000, 5, 14), dtype=np.uint8)
    for array in bits.astype(dtype, order), bits.reshape(9000, -1).astype(dtype, order)[::-1]:
        assert_array_equal(packed_if_bits(array), pack(array.reshape(9000, -1) != 0))
        others = {"b": [], "u": [2], "i": [2, -1], "f": [0.5, -1, np.nan]}[array.dtype.kind]
        for other in others:
            array[-1, -1] = other
            assert packed_if_bits(array) is None
