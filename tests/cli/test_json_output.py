"""`tsetlin predict -o NAME.jsonl`"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from tsetlinkit import RuleClassifier
from tsetlinkit._cli.main import main


def test_predictions_as_json_lines(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X = pd.DataFrame({"age": np.arange(100)})
    model = RuleClassifier().fit(X, X.age > 40)
    model.save("m.tm")
    Path("new.csv").write_text('id,age\n"=é""",41\n,7\n', "utf-8")
    command = ["predict", "m.tm", "new.csv", "--probabilities", "-o", "out.jsonl"]
    for _ in range(2):  # the second replaces the first
        assert not main([*command, "--keep", "id"])
    first, second = map(json.loads, Path("out.jsonl").read_text().splitlines())
    no, yes = model.predict_proba({"age": 41})[0]
    expected = {"prediction": True, "probability_False": no, "probability_True": yes}
    assert first == {"id": '=é"'} | expected
    assert (second["id"], second["prediction"]) == (None, False)
    assert main(command) == 1  # the IDs might be the user's own
