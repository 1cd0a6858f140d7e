"""Fit one learner on tables. Usage: python -m harness.table_worker REQUEST_AS_JSON RESULT_FILE"""

import json
import sys
import time
import warnings
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import log_loss, r2_score, roc_auc_score

from harness import data, learners
from harness.control import frozen_automata
from harness.jobs import Learner


def scores(model: Any, y_train: np.ndarray, X: Any, y: np.ndarray, n_classes: int) -> dict:
    """ROC AUC for two classes, accuracy for more, R squared for a quantity."""
    if not n_classes:
        return {"score": r2_score(y, model.predict(X))}
    chances = np.zeros((len(y), n_classes))
    chances[:, np.unique(y_train)] = model.predict_proba(X)
    by_rank = n_classes == 2
    return {
        "score": roc_auc_score(y, chances[:, 1]) if by_rank else np.mean(chances.argmax(1) == y),
        "log_loss": log_loss(y, chances, labels=range(n_classes)),
    }


def work(learner: Learner, name: str, folder: str, rows: int | None) -> dict[str, float]:
    (X, y), (X_test, y_test) = data.suite(name, "categories", Path(folder))
    n_classes = 0 if y.dtype.kind == "f" else 1 + int(max(y.max(), y_test.max()))
    X, y, categories = X[:rows], y[:rows], list(X.select_dtypes("category"))
    if learner.library == "catboost":  # it takes neither a gap nor a Boolean as a category
        X, X_test = (
            part.assign(**{one: part[one].cat.codes for one in categories}) for part in (X, X_test)
        )
    setup = learners.Setup(n_classes, categories)
    model = getattr(learners, learner.model)(setup, **learner.settings)
    with nullcontext() if learner.frozen_at is None else frozen_automata(learner.frozen_at):
        cpu = time.process_time()
        model.fit(X, y)
    return {
        "cpu_s": time.process_time() - cpu,
        **scores(model, y, X_test, y_test, n_classes),
        "terms": float(learners.n_terms(model)),
        "bytes": learners.file_bytes(model),
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # of rare categories, and of the peers' use of scikit-learn
    request = json.loads(sys.argv[1])
    learner, tables = Learner(**request.pop("learner")), request.pop("tables")
    results = {name: work(learner, name, **request) for name in tables}
    Path(sys.argv[2]).write_text(json.dumps(results))
