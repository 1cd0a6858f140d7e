from copy import copy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from generated_models import generated
from written_rules import applicants, written

from tsetlinkit import InputError
from tsetlinkit._explain import attribution

pytestmark = pytest.mark.filterwarnings("ignore::tsetlinkit.DataWarning")


@pytest.fixture(scope="module")
def known():
    """Half of the rows are over 50, and half have job a or b: those two reasons tie."""
    X = applicants().set_axis(range(1000, 1400))
    rules = {"job in {a, b}": 0.6, "age > 50": 0.6, "income <= 100": 2}
    return written(X, X.age > 50, rules), X


def test_known_reasons(known):
    model, X = known
    reasons = model.explain(X.iloc[[4, 5, 200, 201]]).reasons(5, wording={"job": "Kind of work"})
    assert reasons.index.tolist() == [1004, 1005, 1200, 1201]
    assert list(reasons) == [f"reason_{rank}" for rank in range(1, 6)]
    assert reasons.to_numpy().tolist() == [
        ["income", "age", "Kind of work", None, None],
        ["age", "Kind of work", None, None, None],
        ["income", None, None, None, None],
        [None] * 5,
    ]
    turned = copy(model).set_params(pos_label=False).explain(X.iloc[[4, 201]])
    assert turned.reasons(2).to_numpy().tolist() == [[None, None], ["income", "age"]]


@pytest.mark.parametrize("name", ["lines, three classes", "lines, quantity", "filled", "fuzzy"])
def test_the_definition_in_chunks(name, monkeypatch):
    model, X = generated(name).model, generated(name).X[:60]
    values = model.explain(X).contributions
    if values.ndim == 3:
        values = values[np.arange(60), :, np.searchsorted(model.classes_, model.predict(X))]
    monkeypatch.setattr(attribution, "CELLS_AT_ONCE", 2000)
    for row, found in zip(values.round(9), model.explain(X).reasons(3).to_numpy(), strict=True):
        ranked = sorted((-value, at) for at, value in enumerate(row) if value > 0)
        assert found.tolist() == [*(X.columns[at] for _, at in ranked), None, None, None][:3]


def test_refusals(known):
    explanation = known[0].explain(known[1])
    with pytest.raises(InputError, match="k must be"):
        explanation.reasons(0)
    with pytest.raises(InputError, match=r"no column 'incme'.*income"):
        explanation.reasons(wording={"incme": "Low income"})
    with pytest.raises(InputError, match="must be a dict"):
        explanation.reasons(wording=["Low income"])


@pytest.fixture
def files(known, tsetlin):
    model, X = known
    model.save("model")
    X.assign(id=[f"{at:05}" for at in range(400)]).to_csv("t.csv", index=False)


@pytest.mark.usefixtures("files")
def test_predict_writes_reasons_whole_and_in_chunks(known, tsetlin):
    model, X = known
    for flags in "--reasons 3", "--reasons 2 --chunked --probabilities":
        tsetlin(f"predict model t.csv --keep id -o out.csv {flags}")
        wanted = model.explain(X).reasons(int(flags.split()[1])).fillna("")
        found = pd.read_csv("out.csv", dtype=str, keep_default_na=False)
        assert found[list(wanted)].to_numpy().tolist() == wanted.to_numpy().tolist()
        assert (found.id[7], found.columns[-1]) == ("00007", wanted.columns[-1])
    assert "--reasons must be" in tsetlin("predict model t.csv --reasons 0", 1).err
    copy(model)._adopt(replace(model._model, literal_frequencies=None)).save("merged")
    assert "does not know" in tsetlin("predict merged t.csv --reasons 1", 1).err


@pytest.mark.usefixtures("files")
def test_explain_keeps_columns_as_they_were_written(tsetlin):
    for _ in range(2):
        tsetlin("explain model t.csv --row 8 3 --keep id --keep age -o out.csv")
    found = pd.read_csv("out.csv", dtype=str)[["row", "id", "age"]].to_numpy().tolist()
    assert found == [["8", "00007", "61.0"], ["3", "00002", "31.0"]]
    assert tsetlin("explain model t.csv --row 8 --keep id").out.startswith("Row 8 (id = 00007): ")
    assert "'idd'" in tsetlin("explain model t.csv --keep idd", 1).err
    pd.read_csv("t.csv").assign(score=1).to_csv("t.csv", index=False)
    assert "clashes" in tsetlin("explain model t.csv --keep score -o out.csv", 1).err
