"""Numbers on another scale give a warning, and ordinary batches none."""

import numpy as np
import pandas as pd
import pytest
from every_estimator import ON_TABLES, for_each
from scans import scan_of
from scipy import sparse
from sklearn.datasets import load_digits

from tsetlinkit import (
    Booleanizer,
    DataWarning,
    ImageBooleanizer,
    RuleClassifier,
    TsetlinClassifier,
    distributed,
    load,
)


def customers(n, seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "months": np.arange(n) % 72,
            "age": rng.integers(18, 90, n),
            "kg": rng.uniform(50, 100, n),
            "celsius": rng.normal(37, 0.5, n),
            "percent": rng.uniform(0, 100, n),
            "amount": rng.lognormal(4, 2, n) * (rng.random(n) < 0.3),
            "year": rng.integers(2015, 2021, n),
            "number": np.arange(n),
            "day": np.arange(n) // 10,
        }
    )


X, LATER = customers(1000, 0), customers(600, 1)
BOOLEANIZER = Booleanizer().fit(X)


@pytest.mark.parametrize(
    ("name", "factor", "offset"),
    [
        ("months", 30, 0),
        ("months", 1 / 12, 0),
        ("age", 1 / 20, -2.7),
        ("age", 12, 0),
        ("kg", 2.2, 0),
        ("kg", 1 / 1000, 0),
        ("celsius", 1.8, 32),
        ("celsius", 1, 273),
        ("percent", 1 / 100, 0),
        ("amount", 1000, 0),
        ("amount", 1 / 1000, 0),
        ("year", 1, -2000),
    ],
)
def test_another_unit(name, factor, offset):
    with pytest.warns(DataWarning, match=f"differ: the values of '{name}' mostly run [^;]*$"):
        BOOLEANIZER.transform(LATER.assign(**{name: LATER[name] * factor + offset}))


def test_ordinary_batches_are_quiet():
    batches = [LATER[:1] * 1000, LATER.assign(kg=np.nan, amount=0), LATER.assign(kg=LATER.kg * 1.1)]
    batches.append(
        pd.concat([LATER.assign(amount=0.0)] * 5).assign(amount=1e9 * (np.arange(3000) < 5))
    )
    for name in LATER:
        in_order = LATER.sort_values(name)
        batches += [in_order[at : at + n] for n in (12, 100) for at in range(0, 600, n)]
    for gap in 0, 150:
        grown = {"number": LATER.number + 1000 + 50 * gap, "day": LATER.day + 100 + gap}
        batches.append(LATER.assign(year=2021 + gap // 30, **grown))
    booleanizer = Booleanizer().fit(X.assign(kg=X.kg.mask(X.index == 0)))
    assert all(len(booleanizer.transform(batch)) == len(batch) for batch in batches)


@for_each(ON_TABLES)
def test_a_loaded_model_warns_once(small, tmp_path):
    small.fit(X[["months"]], (X.months < 12) * 1).save(tmp_path / "model")
    with pytest.warns(
        DataWarning, match=r"from 0 to 21\d0, but those of training ran from 0 to 71"
    ) as caught:
        load(tmp_path / "model").predict(X[["months"]][:200] * 30)
    assert [one.filename for one in caught] == [__file__]


def test_scans_and_sparse_rows(tmp_path):
    model = RuleClassifier().fit(X, X.months < 12)
    LATER.sort_values("months").to_csv(tmp_path / "sorted.csv", index=False)
    model.predict(scan_of(tmp_path / "sorted.csv", 4000))
    LATER.assign(months=LATER.months * 30).to_csv(tmp_path / "days.csv", index=False)
    with pytest.warns(DataWarning, match="'months' mostly run from 0 to 21") as caught:
        model.predict(scan_of(tmp_path / "days.csv", 4000))
    assert len(caught) == 1
    rows = sparse.csr_array(X[["months"]].to_numpy())
    with pytest.warns(DataWarning, match="'x0' mostly run"):
        Booleanizer().fit(rows).transform(rows * 30)


def test_a_merged_model_knows_the_range_of_every_site():
    sites = X[["age"]], X[["age"]] * 10 + 2000
    merged = distributed.merge([RuleClassifier().fit(rows, X.age > 60) for rows in sites])
    assert [len(merged.predict(rows)) for rows in sites] == [1000, 1000]
    with pytest.warns(DataWarning, match="scale seems to differ"):
        merged.predict(X[["age"]] * 1000)


Y = np.arange(200) % 2


def camera():
    images = np.random.default_rng(0).integers(0, 1000, (200, 8, 8)).astype(np.uint16)
    images[Y == 1, :4] += 2000
    return images


def test_images_of_fewer_bits():
    digits = load_digits().images[:200]
    for trained, given in (
        (camera() * 20, (camera() * 20 // 257).astype(np.uint8)),
        (digits * 15.9, digits),
    ):
        booleanizer = ImageBooleanizer().fit(trained)
        with pytest.warns(DataWarning, match="Scale X as for training"):
            booleanizer.transform(given)
        booleanizer.transform(trained[Y == 0])


@pytest.mark.parametrize("share", [1, 0.5])
def test_a_stuck_or_flickering_pixel_hides_nothing(share):
    images = camera()
    images[: int(200 * share), 7, 7] = 65535
    assert TsetlinClassifier(20, random_state=0).fit(images, Y).score(images, Y) == 1


@pytest.mark.parametrize("noise", [0, 3])
def test_a_fixed_background_hides_nothing(noise):
    images = np.full((200, 8, 8), 20.0)
    images[:, :4], images[Y == 1, 5:7, 5:7] = 220, 80
    images = np.random.default_rng(0).normal(images, noise).astype(np.uint8)
    assert TsetlinClassifier(20, random_state=0).fit(images, Y).score(images, Y) == 1


@pytest.mark.parametrize("low", [-40, -10, 0])
@pytest.mark.parametrize("decimals", [0, 1])
def test_kelvin_for_celsius(low, decimals):
    celsius = np.random.default_rng(0).uniform(low, 40, (500, 1)).round(decimals)
    with pytest.warns(DataWarning, match="scale seems to differ"):
        Booleanizer().fit(celsius).transform((celsius + 273.15).round(decimals))


@pytest.mark.parametrize("values", [[5e6, 7e6], [-4000, -5000, np.nan]])
def test_a_few_rows_that_are_very_far_out(values):
    booleanizer = Booleanizer().fit(X[["months"]])
    with pytest.warns(DataWarning, match="'months' mostly run"):
        booleanizer.transform(pd.DataFrame({"months": values}))
    booleanizer.transform(pd.DataFrame({"months": [90, 200]}))


@pytest.mark.parametrize("values", [[20], [20.0, 30, 10], [0, 0, 3]])
def test_bare_numbers_for_percentages(values):
    booleanizer = Booleanizer().fit(pd.DataFrame({"rate": [f"{n}%" for n in range(100)]}))
    with pytest.warns(DataWarning, match="20% is read as 0.2"):
        booleanizer.transform(pd.DataFrame({"rate": values}))
    for fine in [0.2, 0.3], ["20%"], ["120%"]:
        booleanizer.transform(pd.DataFrame({"rate": fine}))
