"""Effects are the centred partial dependence, whatever the model."""

import numpy as np
import pandas as pd
import pytest
from generated_models import generated
from numpy.testing import assert_allclose
from scipy import sparse
from written_rules import applicants, written

from tsetlinkit import InputError, TsetlinClassifier

pytestmark = pytest.mark.filterwarnings("ignore::tsetlinkit.DataWarning")

MODELS = "rules", "lines, quantity", "lines, three classes", "filled", "filled, three classes"
MACHINES = "classic", "labels", "fuzzy, two classes"


def mean_scores(model, X):
    return getattr(model, "decision_function", model.predict)(X).reshape(len(X), -1).mean(axis=0)


def effect_at(frame, value):
    """For each class."""
    own = frame[(frame.low < value) & (value <= frame.high)]
    return (own.effect + own.slope * (value - own.low).replace(np.inf, 0)).to_numpy()


@pytest.mark.parametrize("name", [*MODELS, *MACHINES])
def test_effects_are_the_mean_scores_with_the_column_held(name):
    model, X = generated(name).model, generated(name).X
    frame = model.effects(X, columns=["mass", "town", "open"])
    mass, town, is_open = (frame[frame.column == one] for one in ("mass", "town", "open"))
    empty = mass[mass.condition == "mass is missing"].effect.to_numpy()
    level = mean_scores(model, X.assign(mass=np.nan)) - empty
    for value in -9, -1.13, -0.5, 0, 0.2, 0.31, 0.9, 25, 99:
        held = mean_scores(model, X.assign(mass=value))
        assert_allclose(effect_at(mass, value), held - level, atol=1e-7)
    for own, cells in (
        (town, {"town = Ayr": "Ayr", "town = any other value": "new", "town is missing": None}),
        (is_open, {"open": True, "NOT open": False}),
    ):
        found = [own[own.condition == text].effect.to_numpy() for text in cells]
        held = [mean_scores(model, X.assign(**{own.column.iloc[0]: one})) for one in cells.values()]
        assert_allclose(np.diff(found, axis=0), np.diff(held, axis=0), atol=1e-7)
    assert_allclose(town.share @ town.effect, 0, atol=1e-7)
    assert_allclose(frame.groupby("column").share.sum(), len(level))


def test_the_effects_of_an_additive_model_are_its_terms_and_need_no_rows():
    X = applicants()
    model = written(X, X.age, {"age > 50": 8, "job = a": -4, "income is missing": 10}, 3)
    frame = model.effects()
    assert list(frame) == ["column", "condition", "low", "high", "share", "effect", "slope"]
    assert "unused" not in set(frame.column)
    found = frame.set_index("condition")[["share", "effect"]]
    assert found.loc["age <= 50"].tolist() == pytest.approx([0.5, -4])
    assert found.loc["age > 50"].tolist() == pytest.approx([0.5, 4])
    assert found.loc["job = a"].tolist() == pytest.approx([0.25, -3])
    assert found.loc["income is missing"].tolist() == pytest.approx([0.2, 8])
    assert not model.effects(columns="unused").effect.any()


@pytest.mark.parametrize("name", ["lines, quantity", "filled, quantity"])
def test_effects_are_centred_on_the_rows(name):
    model, X = generated(name).model, generated(name).X
    X = X.assign(mass=X.mass.round(2).clip(-50, 50))  # on whole steps
    frame = model.effects(X, columns=["mass"])
    empty = frame.effect.iloc[-1]
    on_rows = [empty if np.isnan(value) else effect_at(frame, value).item() for value in X.mass]
    assert np.mean(on_rows) == pytest.approx(0, abs=1e-7)


def test_words_and_the_parts_of_a_date_change_one_at_a_time():
    notes = [f"{'red' if at % 4 else 'blue'} car number {at} for sale" for at in range(365)]
    X = pd.DataFrame({"note": notes, "day": pd.date_range("2023-01-01", periods=365)})
    X.loc[X.index % 5 == 0, "day"] = pd.NaT
    rules = {'note contains "red"': 4, "month(day) = Jul AND day > 2023-01-01": 100}
    frame = written(X, np.arange(365.0), rules).effects(X).set_index("condition")
    assert frame.column.unique().tolist() == ["note", "day", "month(day)"]
    assert frame.effect['note contains "red"'] == pytest.approx(4 * 92 / 365)
    assert frame.effect["month(day) = Jul"] - frame.effect["month(day) = Jan"] == pytest.approx(100)


def test_a_sparse_matrix_with_names():
    X = sparse.csr_array(np.array([[1, 0, 0], [0, 0, 1], [0, 0, 1], [0, 1, 1]]))
    model = TsetlinClassifier.from_rules({0: [], 1: [("x0", 8)]}, X)
    frame = model.effects(X, feature_names=["a", "b", "c"])
    assert frame[["condition", "class", "effect"]].values.tolist() == [
        ["NOT a", 1, -2],
        ["a", 1, 6],
    ]


def test_what_has_no_effects_is_refused():
    with pytest.raises(InputError, match="takes images"):
        generated("image").model.effects()
    with pytest.raises(InputError, match=r"no column 'mas'.*'mass'"):
        generated("rules").model.effects(columns=["mas"])
    with pytest.raises(InputError, match="Pass X"):
        TsetlinClassifier.from_arrays([[[1, 0]], [[0, 1]]]).effects()


def test_a_column_without_a_bit_has_no_effect():
    X = applicants().assign(same=1.5, blank=np.nan, name=[f"n{at}" for at in range(400)])
    frame = written(X, X.age, {"age > 50": 8}).effects(X, columns=["same", "blank", "name"])
    assert frame.column.unique().tolist() == ["same", "blank", "name"]
    assert not frame.effect.any()
