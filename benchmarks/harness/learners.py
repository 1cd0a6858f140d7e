"""The models that are compared on tables, each behind scikit-learn's `fit` and `predict`.

Making one imports what it needs, so that no import is timed. All else is at the library's default.
"""

import math
import tempfile
from collections.abc import Callable
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

N_RULES = 20
_MANY_CLASSES = 10
_EBM_BAGS, _EBM_STRIDE = 3, 5
_SPARE_TERMS = 2


class Setup(NamedTuple):
    n_classes: int
    """0 for a quantity."""
    categories: list[str]

    def family(self, module: Any, prefix: str) -> Any:
        return getattr(module, prefix + ("Classifier" if self.n_classes else "Regressor"))


def rules(setup: Setup, **settings: Any) -> Any:
    import tsetlinkit

    return setup.family(tsetlinkit, "Rule")(**settings, random_state=0, n_jobs=1)


def lightgbm(setup: Setup) -> Any:
    import lightgbm

    return setup.family(lightgbm, "LGBM")(n_jobs=1, verbose=-1)


def catboost(setup: Setup) -> Any:
    """With many classes, its default statistics of categories do not finish."""
    import catboost

    return setup.family(catboost, "CatBoost")(
        cat_features=setup.categories,
        one_hot_max_size=255 if setup.n_classes > _MANY_CLASSES else None,
        thread_count=1,
        allow_writing_files=False,
        verbose=False,
    )


def ebm(setup: Setup) -> Any:
    """Its defaults take about 20 times as long. It gets fewer bags, and fewer but longer steps."""
    from interpret import glassbox

    model = setup.family(glassbox, "ExplainableBoosting")(outer_bags=_EBM_BAGS, n_jobs=1)
    counts = "smoothing_rounds", "interaction_smoothing_rounds", "early_stopping_rounds"
    return model.set_params(
        learning_rate=model.learning_rate * _EBM_STRIDE,
        **{name: getattr(model, name) // _EBM_STRIDE for name in counts},
    )


def figs(setup: Setup) -> Any:
    """A rule is a split, and the classes share all of them."""
    import imodels

    return _on_numbers(setup, setup.family(imodels, "FIGS")(max_rules=N_RULES, random_state=0))


def rulefit(setup: Setup) -> Any:
    """A linear term counts as a rule. Without `cv`, the penalty is the least that allows."""
    import imodels

    def of_size(n_terms: int) -> Any:
        return setup.family(imodels, "RuleFit")(max_rules=n_terms, cv=False, random_state=0)

    return _on_numbers(setup, of_size(N_RULES) if setup.n_classes <= 2 else SharedTerms(of_size))


class SharedTerms:
    """RuleFit for more than two classes, which imodels lacks.

    Each class is fitted against the rest, and the classes take turns to name their most important
    term. A logistic regression then gives each term a weight for each class, as our rules have.
    """

    def __init__(self, of_size: Callable[[int], Any]) -> None:
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        self._of_size = of_size
        self._weights = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.classes_, rankings = np.unique(y), []
        size = math.ceil(N_RULES / len(self.classes_)) + _SPARE_TERMS
        for label in self.classes_:
            self._rulefit = model = self._of_size(size).fit(X, (y == label).astype(int))
            terms = [*range(X.shape[1]), *(one.rule for one in model.rules_without_feature_names_)]
            values = np.hstack([model.friedscale.scale(X), model.transform(X, terms[X.shape[1] :])])
            importance = np.abs(model.coef) * values.std(axis=0)
            rankings.append([terms[at] for at in np.argsort(-importance) if importance[at]])
        in_turns = (term for turn in zip_longest(*rankings) for term in turn if term is not None)
        self.terms_ = list(dict.fromkeys(in_turns))[:N_RULES]
        self._weights.fit(self._values(X), y)
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self._weights.predict_proba(self._values(X))

    def _values(self, X: np.ndarray) -> np.ndarray:
        """A term is a column's position, or the text of a rule."""
        columns = [term for term in self.terms_ if isinstance(term, int)]
        texts = [term for term in self.terms_ if isinstance(term, str)]
        return np.hstack([X[:, columns], self._rulefit.transform(X, texts)])


def _on_numbers(setup: Setup, model: Any) -> Any:
    """Categories become one-hot, and gaps are filled by the median and flagged."""
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.preprocessing import OneHotEncoder

    numbers = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), setup.categories),
        remainder=SimpleImputer(strategy="median", add_indicator=True),
    )
    return Encoded(numbers, model)


class Encoded(NamedTuple):
    """A Pipeline, but for any model: those of imodels fail scikit-learn's test of being fitted."""

    encoder: Any
    model: Any

    def fit(self, X: Any, y: np.ndarray) -> None:
        self.model.fit(self.encoder.fit_transform(X), y)

    def predict(self, X: Any) -> np.ndarray:
        return self.model.predict(self.encoder.transform(X))

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.model.predict_proba(self.encoder.transform(X))


def n_terms(model: Any) -> float:
    """Rules, clauses or splits. NaN for a model that is not made of them."""
    if isinstance(model, Encoded):
        model = model.model
    if isinstance(model, SharedTerms):
        return len(model.terms_)
    if hasattr(model, "rules_without_feature_names_"):
        return np.count_nonzero(model.coef)
    if hasattr(model, "booleanizer_"):
        return len(model.rules())
    return getattr(model, "complexity_", math.nan)


def file_bytes(model: Any) -> float:
    """In the library's own format, for us and for CatBoost."""
    if not (save := getattr(model, "save", None) or getattr(model, "save_model", None)):
        return math.nan
    with tempfile.TemporaryDirectory() as folder:
        save(str(path := Path(folder, "model")))
        return path.stat().st_size
