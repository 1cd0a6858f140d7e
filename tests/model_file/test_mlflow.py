"""docs/saving.md, followed with a real MLflow on a SQLite file.

MLflow keeps its store and its logging in globals, so the page runs in a process of its own.
"""

import contextlib
import io
import os
import subprocess
import sys
from importlib.util import find_spec
from types import SimpleNamespace

from manual import ROOT, follow
from tools import need_module


def test_a_model_is_logged_registered_and_loaded_without_pickle_or_network(tmp_path):
    if find_spec("mlflow") is None:
        need_module("mlflow")
    variables = {name: value for name, value in os.environ.items() if "MLFLOW" not in name}
    variables["MLFLOW_DISABLE_TELEMETRY"] = "true"
    variables["PYTHONPATH"] = os.pathsep.join(sys.path)
    ended = subprocess.run(
        [sys.executable, __file__], cwd=tmp_path, env=variables, capture_output=True, text=True
    )
    assert (ended.returncode, ended.stdout) == (0, "Attempts to connect: []\n"), ended.stderr

    (stored,) = (tmp_path / "mlruns").rglob("*.tsetlin")
    assert stored.read_bytes() == (tmp_path / "cancer.tsetlin").read_bytes()
    assert list((tmp_path / "mlruns").rglob("*.pkl")) == []


def follow_offline():
    attempts, printed = [], io.StringIO()

    def refuse_network(event, arguments):
        if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
            attempts.append(arguments)
            raise OSError("This test has no network.")

    def readouterr():
        out = printed.getvalue()
        printed.seek(printed.truncate(0))
        return SimpleNamespace(out=out)

    sys.addaudithook(refuse_network)
    with contextlib.redirect_stdout(printed):
        follow(ROOT / "docs" / "saving.md", SimpleNamespace(readouterr=readouterr))
    print("Attempts to connect:", attempts)


if __name__ == "__main__":
    follow_offline()
