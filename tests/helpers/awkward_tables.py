"""Models that show how single cells are read, for the exports that take text and dates as they are.

Each literal has its own vote, so a score tells on a wrong bit.
"""

# ruff: noqa: RUF001

import unicodedata
import warnings
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from generated_models import Case

from tsetlinkit import DataWarning, RuleClassifier
from tsetlinkit._model.clauses import Clauses
from tsetlinkit._model.line_terms import without_lines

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
    model._adopt(without_lines(model._model))
    n_literals = 2 * model._model.n_bits
    votes = np.random.default_rng(0).integers(-(10**6), 10**6, (n_literals, 1))
    clauses = Clauses.of([[literal] for literal in range(n_literals)], votes, np.zeros(1))
    model._adopt(replace(model._model, rule_clauses=clauses, if_missing=None))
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


_ACCENTED = ["café", "việt", "한국", "ΐ", "がき", "iptal", "straße", "m2", "no150", "fit", "it's"]
_COMPATIBLE = (
    *"™№½²ﬁﬀ㎏㎧⑩⑴⒜ⅲ…´İı\u0307\u0301\u0323\u0302㈱￡＇ﾞ𝐦\xa0\u3000",
    *("ｆｒｅｅ", "１５０", "ｶﾞｷ", "vi\xea\u0323t", "vie\u0302\u0323t", "I\u0307PTAL", "ﬁt"),
)


def _forms(text):
    cased = text, text.upper(), text.title()
    return [unicodedata.normalize(form, one) for one in cased for form in ("NFC", "NFD")]


def _unicode_words():
    rng = np.random.default_rng(0)
    words = [*_ACCENTED, "free", "freetm", "1", "2", "12", "kg", "s", "a", "株", "£", "😡", "m"]
    training = [" ".join(rng.choice(words, 5)) for _ in range(150)]
    pieces = [*_COMPATIBLE * 2, *(form for word in words for form in _forms(word)), *" '-" * 20]
    rows = ["".join(rng.choice(pieces, rng.integers(1, 4))) for _ in range(1200)]
    return Case(_telling(_frame([*training, None])), _frame([*rows, None, "free™", "№150"]))


def _accented_categories():
    rows = [form for text in _ACCENTED for form in _forms(text)]
    return Case(_telling(_frame([*_ACCENTED, None] * 4)), _frame(rows))


def _unicode_categories():
    known = [*_ACCENTED, "É", "é", "5 kg", "etc...", "it´s", "XII"]
    rows = [form for text in known for form in _forms(text)]
    rows += [*_COMPATIBLE, "㎡", "№150", "５\u2003㎏．", "etc…", "etc…．", "Ⅻ", "xⅱ", " E\u0301."]
    return Case(_telling(_frame([*known, None] * 4)), _frame([*rows, "IT ´S", "it \u0301s"]))


def _missing_words():
    notes = [f"please send order {n}" for n in range(40)] + ["?", "N/A"] * 2
    model = _telling(pd.DataFrame({"note": notes, "kind": ["a", "b", "?", "a"] * 11}))
    assert {column.missing_words for column in model.booleanizer_._columns} == {
        ("?", "N/A"),
        ("?",),
    }
    cells = ["?", "N/A", "a", "??", "n", "send ?"]
    return Case(model, pd.DataFrame({"note": cells, "kind": cells[::-1]}))


def _dates():
    rng = np.random.default_rng(0)
    hours = pd.to_timedelta(rng.integers(0, 20_000, 200), unit="h")
    model = _telling(pd.DataFrame({"cell": [*(pd.Timestamp("2020-01-01") + hours), pd.NaT]}))
    firsts = np.array(["1899-12", "1969-12", "1999-12", "2023-12", "2099-12"], "M8[M]")
    months = (firsts[:, None] + np.arange(14).astype("m8[M]")).ravel().astype("M8[us]")
    edges = np.append(months, np.int64(model.booleanizer_._columns[0].thresholds).astype("M8[s]"))
    moments = (edges[:, None] + np.array([-1, 0, 1, 45_000 * 10**6], "m8[us]")).ravel()
    return Case(model, pd.DataFrame({"cell": np.append(moments, np.datetime64("NaT", "us"))}))


def _thresholds():
    rng = np.random.default_rng(0)
    columns = {f"1e{n}": rng.normal(0, 1, 17) * 10.0**n for n in (-30, -9, -3, 0, 4, 15, 19, 30)}
    columns["close"] = 0.1 + np.arange(17) * 2e-17 * 3
    model = _telling(pd.DataFrame(columns))
    on = pd.DataFrame({c.name: np.resize(c.thresholds, 16) for c in model.booleanizer_._columns})
    rows = [on, np.nextafter(on, np.inf), np.nextafter(on, -np.inf)]
    return Case(model, pd.concat(rows, ignore_index=True))


_OTHERS = {
    **{"words": _words, "dates": _dates, "thresholds": _thresholds},
    **{"unicode words": _unicode_words, "missing words": _missing_words},
    **{"accented categories": _accented_categories, "unicode categories": _unicode_categories},
}
AWKWARD = (*_CATEGORIES, *_OTHERS)


@cache
def awkward(name):
    if name in _CATEGORIES:
        return _spellings(_CATEGORIES[name])
    return _OTHERS[name]()


_STEPS = np.arange(240) % 24
TYPED = {
    "float32": (_STEPS / 10).astype(np.float32),
    "float16": (_STEPS / 10).astype(np.float16),
    "int64": 2**60 + _STEPS * 257,
    "offset": [f"2024-06-01T{hour:02}:00:00+09:00" for hour in _STEPS],
    "duration": pd.to_timedelta(_STEPS * 90, unit="min"),
    "codes": pd.Categorical(np.array(["1.1", "1.10", "007", "7"])[_STEPS // 6]),
    "long codes": pd.Categorical((2**60 + _STEPS // 6).astype(str)),
}


@cache
def typed(name):
    """A fitted model whose one rule is right only if the values keep their meaning."""
    X, y = pd.DataFrame({"cell": TYPED[name]}), _STEPS >= 18
    model = RuleClassifier().fit(X, y)
    assert (model.predict(X) == y).all()
    return Case(model, X)


def as_passed(case):
    """In the form that the manual asks for."""
    cells = case.X.cell
    if case.model.booleanizer_._columns[0].is_date:
        cells = pd.to_datetime(cells)
    return pd.DataFrame({"cell": cells.dt.total_seconds() if cells.dtype.kind == "m" else cells})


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
