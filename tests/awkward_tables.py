"""Models that show how single cells are read, for the exports that take text and dates as they are.

Each literal has its own vote, so a score tells on a wrong bit.
"""

import warnings
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from generated_models import Case

from tsetlinkit import DataWarning, RuleClassifier
from tsetlinkit._model.voter import Voter

_CATEGORIES = {
    "spellings": ["New York", "it's", "Größe", "Москва", "a-b", "etc.", "m²", "", "Λόγος", "x.."],
    "cases apart": ["mW", "MW", "other", "a b", "a  b", "."],
    "numerals": ["1", "2.0", "10", "-3", "0", "2.5", "2021-03-01", "2021-03-02T00:00:00", "x"],
    "long alphabet": ["абвгдеёжзийклмнопрстуфхцчшщъыьэюя", "istanbul", "Mississippi"],
}
_VARIANTS = (
    *(str, str.upper, str.lower, str.title, str.casefold, " {} ".format, "\t{}\r\n".format),
    *("{}.".format, "{}..".format, "{} .".format, "{}\xa0".format, "{}0".format, "{}.00".format),
    *("{} 00:00:00".format, "x{}".format, lambda text: text[:-1], lambda text: text[:10]),
    lambda text: text.replace(" ", " \n  ").replace("'", "\u2019").replace("-", "\u2013"),
    lambda text: text.replace(" ", "").replace("i", "\u0130").replace(".0", ""),
)
_WORDS = ["free", "don't", "größe", "123", "7", "£", "$", "免", "привет", "हिंदी", "a1", "x", "٣٤"]
_PIECES = (
    *_WORDS,
    *(
        "FREE",
        "DON\u2019T",
        "GRÖSSE",
        "ПРИВЕТ",
        "é",
        "费",
        "€",
        "4",
        "😀",
        "\u2764\ufe0f",
        "\u093e",
    ),
    *(" " * 6),
    *"''.,_-%?#<>\t\n\u2019\u201c\u2014\x92",
)


def _telling(X):
    """A model with a rule for every literal."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)
        model = RuleClassifier(1, random_state=0).fit(X, np.arange(len(X)) % 2)
    n_literals = model._state.n_literals
    votes = np.random.default_rng(0).integers(-(10**6), 10**6, (n_literals, 1))
    voter = Voter.of([[literal] for literal in range(n_literals)], votes, np.zeros(1))
    model._state = replace(model._state, clauses=voter, if_missing=None)
    return model


def _frame(values):
    return pd.DataFrame({"cell": pd.Series(values, dtype=object)})


def _spellings(known):
    rows = [variant(text) for text in known for variant in _VARIANTS]
    return Case(_telling(_frame([*known, None] * 4)), _frame([*rows, None, "", " "]))


def _words():
    rng = np.random.default_rng(0)
    training = [" ".join(rng.choice(_WORDS, 5)) for _ in range(60)]
    rows = ["".join(rng.choice(_PIECES, rng.integers(1, 7))) for _ in range(1500)]
    return Case(_telling(_frame([*training, None])), _frame([*rows, None, "", " \t"]))


def _dates():
    rng = np.random.default_rng(0)
    hours = pd.to_timedelta(rng.integers(0, 20_000, 200), unit="h")
    model = _telling(pd.DataFrame({"cell": [*(pd.Timestamp("2020-01-01") + hours), pd.NaT]}))
    firsts = np.array(["1899-12", "1969-12", "1999-12", "2023-12", "2099-12"], "M8[M]")
    months = (firsts[:, None] + np.arange(14)).ravel().astype("M8[us]")
    edges = np.append(months, np.int64(model.booleanizer_._columns[0].thresholds).astype("M8[s]"))
    moments = (edges[:, None] + np.array([-1, 0, 1, 45_000 * 10**6])).ravel()
    return Case(model, pd.DataFrame({"cell": np.append(moments, np.datetime64("NaT", "us"))}))


def _thresholds():
    rng = np.random.default_rng(0)
    columns = {f"1e{n}": rng.normal(0, 1, 17) * 10.0**n for n in (-30, -9, -3, 0, 4, 15, 19, 30)}
    columns["close"] = 0.1 + np.arange(17) * 2e-17 * 3
    model = _telling(pd.DataFrame(columns))
    on = pd.DataFrame({c.name: np.resize(c.thresholds, 16) for c in model.booleanizer_._columns})
    rows = [on, np.nextafter(on, np.inf), np.nextafter(on, -np.inf)]
    return Case(model, pd.concat(rows, ignore_index=True))


AWKWARD = (*_CATEGORIES, "words", "dates", "thresholds")


@cache
def awkward(name):
    if name in _CATEGORIES:
        return _spellings(_CATEGORIES[name])
    return {"words": _words, "dates": _dates, "thresholds": _thresholds}[name]()


def from_categories(values):
    """A case on a column that is declared categorical, and later holds the plain values."""
    return Case(
        _telling(pd.DataFrame({"cell": pd.Categorical(values * 4)})), pd.DataFrame({"cell": values})
    )


def real_table(folder, name):
    """As pandas reads it, and the name of its target."""
    targets = pd.read_csv(folder / "tables" / "baselines.csv", index_col="table")["target"]
    (path,) = (folder / "tables").glob(f"{name}.csv*")
    return path, pd.read_csv(path), targets[name]


REAL_TABLES = (
    *("abalone", "adult", "concrete", "german_credit", "heart", "insurance", "mammography"),
    *("mushroom", "penguins", "sms_spam", "tic_tac_toe", "titanic", "wine_red"),
)
