"""Time one fit from a frame, in a process of its own: MODEL TABLE TARGET, or MODEL ROWS."""

import json
import resource
import sys
from statistics import median
from timeit import repeat

import numpy as np
import pandas as pd

name, source, *target = sys.argv[1:]
if target:
    X = pd.read_csv(source)
    y = X.pop(target[0])
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
else:
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(int(source), 30)), copy=False)
    y = X[0] * X[1] + np.sin(2 * X[2]) + X[3] + rng.normal(size=len(X)) > 0

if name == "lightgbm":
    from lightgbm import LGBMClassifier

    model = LGBMClassifier(n_jobs=1, verbose=-1)
else:
    from tsetlinkit import RuleClassifier

    model = RuleClassifier(*((20, 3) if name == "default" else (None, None)), random_state=0)

seconds = median(repeat(lambda: model.fit(X, y), number=1, repeat=5 if target else 1))
peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
print(json.dumps({"seconds": seconds, "peak_mb": peak_mb}))
