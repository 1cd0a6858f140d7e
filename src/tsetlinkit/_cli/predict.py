"""`tsetlin predict`"""

from argparse import Namespace

import pandas as pd

from tsetlinkit._base.errors import InputError, listed
from tsetlinkit._cli import files
from tsetlinkit._estimators.loading import load


def run(arguments: Namespace) -> None:
    files.check_output(arguments.output, arguments.model, arguments.table)
    model = load(arguments.model).set_params(n_jobs=-1)
    X, frame = files.read_for_model(arguments, model.booleanizer_, arguments.keep)
    probabilities = model.predict_proba(X)
    results = {"prediction": model.classes_[probabilities.argmax(axis=1)]}
    if arguments.probabilities:
        names = (f"probability_{label}" for label in model.classes_)
        results |= dict(zip(names, probabilities.T, strict=True))
    if clashes := [name for name in arguments.keep if name in results]:
        raise InputError(f"--keep {listed(clashes)} clashes with a result. Rename that column.")
    kept = {name: frame[name] for name in arguments.keep}
    files.write_csv(pd.DataFrame(kept | results), arguments.output)
