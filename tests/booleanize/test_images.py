import json
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

from tsetlinkit import (
    Booleanizer,
    DataWarning,
    ImageBooleanizer,
    InputError,
    RuleClassifier,
    TsetlinClassifier,
)
from tsetlinkit._booleanize.inputs import as_table
from tsetlinkit._model_file.booleanizers import describe_booleanizer, restore_booleanizer

METHODS = ["auto", "threshold", "adaptive", "thermometer"]
COLOUR = np.random.default_rng(0).integers(0, 256, (30, 7, 13, 3), dtype=np.uint8)
GREY = COLOUR[..., 0]
BITS = GREY > 127


@pytest.mark.parametrize("dtype", [bool, "u1", "i1", ">i4", "f2", "f8"])
def test_bits_pass_through(dtype):
    booleanizer = ImageBooleanizer().fit(BITS.astype(dtype))
    for same in BITS.astype(dtype), BITS * 255, np.asfortranarray(BITS), BITS[..., None]:
        assert_array_equal(booleanizer.transform(same), BITS[..., None])
    assert describe_booleanizer(ImageBooleanizer().fit(BITS * 255.0)) == describe_booleanizer(
        booleanizer
    )
    assert booleanizer.get_feature_names_out()[14] == "pixel[1,1]"


def test_the_threshold_is_75_of_255_unless_given():
    assert_array_equal(ImageBooleanizer("threshold").fit_transform(COLOUR), COLOUR > 75)
    booleanizer = ImageBooleanizer(threshold=200).fit(COLOUR)
    assert_array_equal(booleanizer.transform(COLOUR), COLOUR > 200)
    assert booleanizer.get_feature_names_out()[4] == "pixel[0,1,1] > 200"


def test_the_thermometer_has_even_levels_by_channel():
    expected = COLOUR[..., None] > np.arange(1, 9) * 255 / 9
    planes = ImageBooleanizer("thermometer").fit_transform(COLOUR)
    assert_array_equal(planes, expected.reshape(30, 7, 13, 24))


def test_adaptive_bits_follow_their_definition():
    bell = np.exp(-(np.arange(-5, 6) ** 2) / 8)
    kernel = np.outer(bell, bell) / bell.sum() ** 2
    padded = np.pad(COLOUR, [(0, 0), (5, 5), (5, 5), (0, 0)], mode="edge")
    means = sum(kernel[r, q] * padded[:, r : r + 7, q : q + 13] for r, q in np.ndindex(11, 11))
    assert_array_equal(
        ImageBooleanizer("adaptive").fit_transform(COLOUR), means.round() - 2 < COLOUR
    )


@pytest.mark.parametrize("method", METHODS)
def test_scale_type_and_order_do_not_change_the_bits(method):
    expected = ImageBooleanizer(method).fit_transform(COLOUR)
    read_only = np.asfortranarray(COLOUR)
    read_only.flags.writeable = False
    for same in COLOUR / 255, COLOUR / np.float32(255), COLOUR.astype(int), read_only, list(COLOUR):
        assert_array_equal(ImageBooleanizer(method).fit_transform(same), expected)


def test_auto_cuts_between_the_tones_that_a_channel_has():
    rng = np.random.default_rng(0)
    tones = np.stack([rng.choice(some, (50, 6, 6)) for some in ([20, 220], [10, 120, 240])], -1)
    planes = ImageBooleanizer().fit_transform(tones + rng.integers(0, 9, tones.shape))
    assert_array_equal(planes, tones[..., [0, 1, 1]] > [100, 100, 200])


def test_auto_is_not_led_by_a_wild_value():
    signals = np.random.default_rng(0).normal(size=(40, 50))
    signals[0, 0] = 1e300
    shares = ImageBooleanizer().fit_transform(signals).mean(axis=(0, 1))
    assert ((shares > 0.2) & (shares < 0.8)).any()


@pytest.mark.parametrize("method", METHODS)
def test_each_channel_of_a_signal_has_its_own_scale(method):
    wave = np.random.default_rng(0).integers(-50, 50, (20, 30))
    signals = np.stack([wave, 1000 * wave + 10**6], axis=-1)
    booleanizer = ImageBooleanizer(method, signals=True).fit(signals)
    first, second = np.split(booleanizer.transform(signals), 2, axis=-1)
    assert first.shape[:2] == (20, 30)
    assert 0.1 < first.mean() < 0.9
    assert np.mean(first == second) > 0.995
    assert booleanizer.get_feature_names_out()[-1].startswith("signal[29,1]")


@pytest.mark.parametrize("method", METHODS)
def test_chunks_are_alike_and_small(method):
    images = np.random.default_rng(0).integers(0, 256, (12_000, 28, 28), dtype=np.uint8)
    tracemalloc.start()
    booleanizer = ImageBooleanizer(method, n_thresholds=2).fit(images)
    bits = booleanizer._encode(as_table(images), "")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * images.size  # less than one copy in floats
    assert_array_equal(bits.true[-3:], booleanizer._encode(as_table(images[-3:]), "").true)


@pytest.mark.parametrize("method", METHODS)
def test_descriptions_and_pickles_keep_the_bits(method):
    booleanizer = ImageBooleanizer(method).fit(COLOUR / np.float32(255))
    described = restore_booleanizer(json.loads(json.dumps(describe_booleanizer(booleanizer))))
    for copy in described, pickle.loads(pickle.dumps(booleanizer)):
        assert copy._columns == booleanizer._columns
        assert_array_equal(copy.transform(COLOUR / 255), booleanizer.transform(COLOUR / 255))
    with pytest.raises(NotFittedError):
        restore_booleanizer(describe_booleanizer(clone(booleanizer))).transform(COLOUR)


def test_a_second_fit_forgets_the_first():
    booleanizer = ImageBooleanizer("thermometer").fit(COLOUR)
    assert len(booleanizer.get_feature_names_out()) == 8 * COLOUR[0].size
    assert len(booleanizer.fit(GREY).get_feature_names_out()) == 8 * GREY[0].size


def test_a_machine_takes_the_planes_as_they_are():
    y = GREY[:, 2, 3] > 127
    machine = TsetlinClassifier(10, patch_shape=(2, 3), n_epochs=2, random_state=0)
    booleanizer = ImageBooleanizer("thermometer", n_thresholds=3)
    piped = make_pipeline(booleanizer, clone(machine)).fit(COLOUR, y)
    inside = machine.set_params(booleanizer=booleanizer).fit(COLOUR, y)
    assert_array_equal(piped[-1].states_, inside.states_)


def test_a_rule_model_names_pixels():
    model = RuleClassifier(1, random_state=0).fit(BITS, BITS[:, 2, 3])
    assert "pixel[2,3]" in str(model.rules())


@pytest.mark.parametrize("trained", [BITS, GREY])
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_values_must_be_finite(trained, value, word):
    X = trained.astype(float)
    X[-1, 0, 0] = value
    for call in ImageBooleanizer().fit, ImageBooleanizer().fit(trained).transform:
        with pytest.raises(InputError, match=word):
            call(X)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (COLOUR[:, :6], r"\(6, 13, 3\).*\(7, 13, 3\). Resize"),
        (COLOUR.transpose(0, 2, 1, 3), "Resize"),
        (np.moveaxis(COLOUR, -1, 1), "moveaxis"),
        (COLOUR.reshape(30, -1), r"reshape\(len\(X\), 7, 13, 3\)"),
        (COLOUR[0], r"X\[None\]"),
        (GREY, "channels of training"),
        (sparse.csr_array(GREY[0]), "sparse"),
        (COLOUR.astype(str), "real numbers"),
        ([COLOUR[0], COLOUR[1, :3]], "one size"),
        (COLOUR[:0], "no rows"),
    ],
)
def test_other_rows_than_in_training_are_refused(X, message):
    with pytest.raises(InputError, match=message):
        ImageBooleanizer().fit(COLOUR).transform(X)


@pytest.mark.parametrize(
    ("trained", "given", "message"),
    [
        (GREY, GREY / 255, "from 0 to 1, but those of training ran from 0 to 255"),
        (GREY / 255, GREY, "from 0 to 255, but those of training ran from 0 to 1"),
        (GREY / 255, GREY / 127.5 - 1, "from -1 to 1"),
        (BITS, GREY, "only 0 and 1"),
    ],
)
def test_another_range_gives_a_warning(trained, given, message):
    booleanizer = ImageBooleanizer().fit(trained)
    booleanizer.transform(trained[:1] * 0)
    with pytest.warns(DataWarning, match=message):
        booleanizer.transform(given)


@pytest.mark.parametrize(
    ("parameters", "X", "message"),
    [
        ({}, np.moveaxis(COLOUR, -1, 1), "13 channels.*moveaxis"),
        ({"threshold": 75}, GREY / 255, "units of X"),
        ({"method": "adaptive"}, GREY.reshape(30, -1), "Reshape flattened images"),
    ],
)
def test_likely_mistakes_in_training_give_a_warning(parameters, X, message):
    with pytest.warns(DataWarning, match=message):
        ImageBooleanizer(**parameters).fit(X)


@pytest.mark.parametrize(
    ("booleanizer", "X", "message"),
    [
        (ImageBooleanizer("otsu"), GREY, "method must be"),
        (ImageBooleanizer("adaptive", threshold=3), GREY, "takes no threshold"),
        (ImageBooleanizer(signals=True), COLOUR, "leave out signals"),
        (ImageBooleanizer(), pd.DataFrame({"a": [1, 2], "b": ["x", "y"]}), "'b'"),
        (Booleanizer(), GREY, "ImageBooleanizer"),
    ],
)
def test_unusable_settings(booleanizer, X, message):
    with pytest.raises(InputError, match=message):
        booleanizer.fit(X)


def test_one_dark_channel_is_no_other_range():
    red = np.minimum(COLOUR, [255, 1, 1])
    assert not ImageBooleanizer("threshold").fit(COLOUR).transform(red)[..., 1:].any()


def test_a_frame_of_signals_keeps_its_order():
    frame = pd.DataFrame(GREY[0]).add_prefix("t").astype({"t0": float})
    booleanizer = restore_booleanizer(describe_booleanizer(ImageBooleanizer().fit(frame)))
    assert_array_equal(booleanizer.transform(frame), ImageBooleanizer().fit_transform(GREY[0]))
    with pytest.raises(InputError, match="where training had"):
        booleanizer.transform(frame.iloc[:, ::-1])
