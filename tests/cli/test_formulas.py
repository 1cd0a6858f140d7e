import re

import pandas as pd

from tsetlinkit import TsetlinClassifier


def test_formulas(tsetlin):
    X = pd.DataFrame({"p": [0, 0, 1, 1], "q": [0, 1, 0, 1]})
    X.to_csv("t.csv", index=False)
    rules = {"no": ["NOT p AND NOT q"], "yes": ["p AND q", "p AND NOT q", "q"]}
    TsetlinClassifier.from_rules(rules, X).save("model")
    assert re.search(
        r"yes \(fidelity 100.0%\)\n +[pq]\n +OR [pq]\n", tsetlin("formulas model t.csv").out
    )
    assert (
        r"\text{yes} &\iff \text{p} \land \text{q}"
        in tsetlin("formulas model t.csv --top 1 --latex").out
    )
