import io

import numpy as np
import pytest
from family_cases import trained
from numpy.testing import assert_allclose

from tsetlinkit import ImageBooleanizer, InputError, TsetlinClassifier, plots

ON_PATCHES = [
    "patches",
    "patches, planes",
    "patches, signals",
    "patches, quantity",
    "patches, coalesced",
]


def meanings(ax, image):
    """Each pixel of a tile, as the legend names its colour."""
    legend = ax.get_legend()
    colours = np.array([handle.get_facecolor()[:3] for handle in legend.legend_handles])
    nearest = abs(image.get_array()[:, :, None] - colours).sum(axis=3).argmin(axis=2)
    return np.array([text.get_text().split()[-1] for text in legend.texts])[nearest].tolist()


def test_a_patch_is_drawn_with_its_pixels_and_its_area(ax):
    booleanizer = ImageBooleanizer().fit(np.eye(4, 5, dtype=int)[None])
    include = np.zeros((2, 3, 20))  # two bits for the row, two for the column, six pixels
    include[1, 0, [0, 10 + 2, 4, 10 + 9]] = include[1, 1, 5] = include[1, 2, 6] = 1
    model = TsetlinClassifier.from_arrays(
        include, [[1] * 3, [7, 9, 2]], patch_shape=(2, 3), booleanizer=booleanizer
    )
    assert plots.patches(model, k=1, labels=[1], ax=ax) is ax
    assert [meanings(ax, image) for image in ax.images] == [
        [["on", "free", "free"], ["free", "free", "off"]]
    ]
    assert [text.get_text() for text in ax.texts] == ["+7"]
    area, whole = (box.get_bbox() for box in ax.patches)
    pixel = whole.width / 5
    assert_allclose((area.get_points() - whole.p0) / pixel, [[0, 1], [3, 4]], atol=1e-9)


def test_a_flat_model_is_drawn_in_the_shape_given(ax):
    include = np.zeros((2, 1, 12))
    include[1, 0, [1, 6 + 3]] = 1
    model = TsetlinClassifier.from_arrays(include, classes=["$a$", "b"])
    plots.patches(model, shape=(2, 3), ax=ax)
    assert meanings(ax, ax.images[0]) == [["free", "on", "free"], ["off", "free", "free"]]
    assert [label.get_text() for label in ax.get_yticklabels()] == [r"\$a\$", "b"]
    assert not ax.patches


@pytest.mark.parametrize("case", ON_PATCHES)
def test_each_channel_of_each_clause_is_drawn(ax, case):
    model, X, _ = trained(case)
    plots.patches(model, k=2, ax=ax).figure.savefig(io.BytesIO(), dpi=30)
    assert len(ax.images) == len(ax.texts) * (2 if X.ndim == 4 else 1) > 0
    assert ax.images[0].get_array().shape[:2] == (
        (2, 3) if "signals" in case else model.patch_shape
    )


@pytest.mark.parametrize("case", ON_PATCHES)
@pytest.mark.parametrize("as_batch", [False, True])
def test_pixel_votes_are_the_explanation(ax, case, as_batch):
    model, X, _ = trained(case)
    X = X[[abs(model.explain(X).to_frame()).sum(axis=1).argmax()]]
    plots.pixel_votes(model, X if as_batch else X[0], ax=ax)
    shares = model.explain(X).to_frame().to_numpy().reshape(X[0].shape)
    if len(getattr(model, "classes_", [])) == 2 and model.predict(X) == 0:
        shares = -shares
    expected = shares.T if "signals" in case else np.atleast_3d(shares).sum(axis=2)
    assert expected.any()
    assert_allclose(ax.images[-1].get_array(), expected)


def test_pixel_votes_of_a_flat_model_for_either_class(ax):
    model, X, _ = trained("sparse")
    image, shares = X[:1].toarray().reshape(5, 6), model.explain(X[:1]).contributions.reshape(5, 6)
    for label, sign in (0, -1), (1, 1):
        plots.pixel_votes(model, image, label=label, shape=(5, 6), ax=ax)
        assert_allclose(ax.images[-1].get_array(), sign * shares)
        assert ax.get_title().startswith(f"The score for {label} is")


def test_shared_clauses_are_counted_once_and_their_weights_for_each_class(ax):
    model, _, _ = trained("coalesced")
    assert sum(bar.get_height() for bar in plots.clause_lengths(model, ax=ax).patches) == 16
    ax.clear()
    assert sum(bar.get_height() for bar in plots.clause_weights(model, ax=ax).patches) == 3 * 16


@pytest.mark.parametrize(
    ("case", "draw", "message"),
    [
        ("sparse", lambda model, X: plots.patches(model), "pass shape="),
        ("sparse", lambda model, X: plots.patches(model, shape=(5, 5)), "has 25 values"),
        ("sparse", lambda model, X: plots.patches(model, shape=(-5, -6)), "shape must be"),
        ("fuzzy", lambda model, X: plots.patches(model, shape=(2, 2)), "'town'"),
        ("patches", lambda model, X: plots.patches(model, shape=(4, 5)), "Leave shape out"),
        ("patches", lambda model, X: plots.patches(model, labels=[7]), "7 is not a class"),
        ("patches", lambda model, X: plots.patches([model]), "not a list"),
        ("patches", lambda model, X: plots.pixel_votes(model, X), "one image, not 60"),
        ("patches", lambda model, X: plots.pixel_votes(model, X[0].T), "shape"),
        ("patches", plots.decision_regions, "use patches or pixel_votes"),
        (
            "patches, quantity",
            lambda model, X: plots.pixel_votes(model, X[0], label=1),
            "regressor",
        ),
        (
            "labels",
            lambda model, X: plots.decision_regions(model, X, columns=[0, 2]),
            "several labels",
        ),
    ],
)
def test_refusals(case, draw, message):
    with pytest.raises(InputError, match=message):
        draw(*trained(case)[:2])
