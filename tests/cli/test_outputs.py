"""Outputs are whole or the status is not 0, and they replace only their own kind."""

import csv
import io
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from tsetlinkit import InputError, RuleClassifier, export

FIT = "fit t.csv --target y --folds 0"


@pytest.fixture(autouse=True)
def model(tsetlin):
    table = pd.DataFrame({"x": range(100), "kind": ["a", "b"] * 50, "y": ["-ve", "+ve"] * 50})
    table.to_csv("t.csv", index=False)
    fitted = RuleClassifier().fit(table[["x", "kind"]], table.y)
    fitted.save("m")
    return fitted


class Narrow(io.RawIOBase):
    """Takes a few bytes at a time, and fails once it is full."""

    def __init__(self, room, error=None, is_terminal=False):
        self.taken, self.room, self.error, self.is_terminal = b"", room, error, is_terminal

    def writable(self):
        return True

    def isatty(self):
        return self.is_terminal

    def write(self, data):
        if not (n := min(7, len(data), self.room - len(self.taken))):
            raise self.error
        self.taken += bytes(data[:n])
        return n


def redirect(monkeypatch, name, raw):
    monkeypatch.setattr(sys, name, io.TextIOWrapper(raw, "utf-8", write_through=True))
    return raw


PRINTING = [
    *("predict m t.csv", "predict m t.csv --chunked", "rules m", "rules m -o -", "--help"),
    *("explain m t.csv", "evaluate m t.csv", "theory feedback", FIT),
]


@pytest.mark.parametrize("line", PRINTING)
def test_unbuffered_output_is_whole_or_the_status_says_so(tsetlin, monkeypatch, line):
    whole = tsetlin(line).out.encode()
    raw = redirect(monkeypatch, "stdout", Narrow(len(whole)))
    tsetlin(line)
    assert raw.taken == whole
    redirect(monkeypatch, "stdout", Narrow(len(whole) - 1, OSError(28, "No space left")))
    assert "Standard output: No space left." in tsetlin(line, 1).err
    redirect(monkeypatch, "stdout", Narrow(10, BrokenPipeError(32, "Broken pipe")))
    assert "error" not in tsetlin(line, 141).err
    monkeypatch.setattr(sys, "stdout", None)
    assert "Standard output: It is closed." in tsetlin(line, 1).err


def test_a_real_process_with_a_full_disk():
    line = f"ulimit -f 1; exec {sys.executable} -u -m tsetlinkit predict m t.csv --probabilities >o"
    ended = subprocess.run(["sh", "-c", line], capture_output=True, text=True, check=False)
    assert (ended.returncode, "File too large" in ended.stderr) == (1, True)


def test_files_are_finished_when_nobody_reads_the_summary(tsetlin, monkeypatch):
    for name in "stdout", "stderr":
        redirect(monkeypatch, name, Narrow(10, BrokenPipeError(32, "Broken pipe")))
    tsetlin(f"{FIT} --report p.html -o new", 141)
    assert Path("p.html").read_text().endswith("</html>\n")
    monkeypatch.setattr(sys, "stdout", None)
    tsetlin("predict new t.csv -o out.csv")
    assert len(pd.read_csv("out.csv")) == 100


def test_without_standard_error_no_warning_lands_in_the_table(tsetlin, monkeypatch):
    monkeypatch.setattr(sys, "stderr", None)
    assert len(tsetlin("predict m t.csv").out.splitlines()) == 101


@pytest.mark.parametrize("flags", ["", "--chunked", "--epochs 2"])
def test_progress_appears_only_on_a_terminal(tsetlin, monkeypatch, flags):
    assert "\r" not in tsetlin(f"{FIT} {flags}").err
    terminal = redirect(monkeypatch, "stderr", Narrow(10**6, is_terminal=True))
    tsetlin(f"{FIT} {flags}")
    assert b"\r" in terminal.taken


@pytest.mark.parametrize("flag", ["-o", "--report", "--checkpoint"])
def test_a_read_only_folder_is_refused_before_training(tsetlin, monkeypatch, flag):
    Path("out").mkdir()
    Path("out/m").touch()
    monkeypatch.setattr(os, "access", lambda path, _: Path(path).name != "out")
    monkeypatch.setattr(RuleClassifier, "fit", None)
    assert "folder does not allow replacing" in tsetlin(f"{FIT} {flag} out/m", 1).err


def test_so_is_the_file_of_another_user_in_a_shared_folder(tsetlin, monkeypatch):
    Path().chmod(0o1777)
    monkeypatch.setattr(os, "geteuid", lambda: Path().stat().st_uid + 1)
    assert "folder does not allow replacing" in tsetlin(f"{FIT} -o m", 1).err


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("predict m t.csv -o out", "rules m -o out"),
        ("rules m -o out", "predict m t.csv -o out"),
        ("explain m t.csv --row 1 -o out", "predict m t.csv -o out"),
        ("export m --to c -o out", "export m --to sql -o out"),
        ("shrink m -o out", f"{FIT} --report out"),
        (f"{FIT} --checkpoint out", f"{FIT} -o out"),
    ],
)
def test_an_output_of_another_kind_is_left_alone(tsetlin, first, second):
    tsetlin(first)
    before = Path("out").read_bytes()
    assert "left alone" in tsetlin(second, 1).err
    assert Path("out").read_bytes() == before
    tsetlin(f"{second} --overwrite")
    assert Path("out").read_bytes() != before


def test_predictions_replace_predictions_but_no_data_and_never_the_input(tsetlin):
    Path("out.csv").touch()
    for flags in "--probabilities", "", "--keep x", *["--keep x --keep kind"] * 2:
        tsetlin(f"predict m t.csv -o out.csv {flags}")
    for header in "id,actual,prediction", "prediction,prediction_notes", "y,prediction":
        Path("mine.csv").write_text(f"{header}\n")
        assert "--overwrite" in tsetlin("predict m t.csv -o mine.csv --keep x", 1).err
    pd.read_csv("t.csv").rename(columns={"y": "prediction"}).to_csv("other.csv", index=False)
    assert "left alone" in tsetlin("predict m t.csv -o other.csv", 1).err
    assert "the input" in tsetlin("predict m t.csv -o t.csv --overwrite", 1).err


@pytest.mark.parametrize("flags", ["", "--verbatim", "--probabilities"])
def test_the_same_command_replaces_its_output_whatever_the_kept_names(tsetlin, flags):
    names = ["=a", "b,c", "é(", "prediction_old"]
    pd.read_csv("t.csv").assign(**dict.fromkeys(names, 1)).to_csv("t.csv", index=False)
    for _ in range(2):
        tsetlin(f"predict m t.csv -o out.csv {flags} --keep {' --keep '.join(names)}")
    assert len(pd.read_csv("out.csv")) == 100


def test_a_handwritten_test_bench_is_left_alone(tsetlin, model):
    Path("top_tb.v").write_text("// mine\n")
    assert "top_tb.v exists" in tsetlin("export m --to verilog -o top.v --rows t.csv", 1).err
    with pytest.raises(InputError, match=r"top_tb\.v, which exists"):
        export(model, "verilog", "top.v", rows=pd.read_csv("t.csv")[["x", "kind"]])
    assert (Path("top_tb.v").read_text(), Path("top.v").exists()) == ("// mine\n", False)


@pytest.mark.parametrize("name", ["p.png", "p.svg", "p.pdf"])
def test_a_picture_replaces_only_its_own(tsetlin, name):
    figure = pytest.importorskip("matplotlib.figure").Figure((1, 1))
    figure.savefig(name)
    line = f"theory stationary -a 0.9 -b 0.2 -c 0.5 -s 3 -N 2 --plot {name}"
    assert "left alone" in tsetlin(line, 1).err
    tsetlin(f"{line} --overwrite")
    tsetlin(line)


@pytest.mark.parametrize("flags", ["", "--chunked"])
def test_quotes_before_formulas_are_counted_and_can_be_left_out(tsetlin, flags):
    printed = tsetlin(f"predict m t.csv --probabilities --strict {flags}")
    assert [line[:4] for line in printed.out.splitlines()[1:3]] == ["'-ve", "'+ve"]
    assert "100 cells" in printed.err
    assert "--verbatim" in printed.err
    assert tsetlin(f"predict m t.csv --verbatim {flags}") == (
        "prediction\n" + "-ve\n+ve\n" * 50,
        "",
    )


@pytest.mark.parametrize("flags", ["", "--chunked"])
def test_strict_fails_on_foreign_input_and_leaves_no_file(tsetlin, flags):
    Path("new.csv").write_text("x,kind\n" + "5,a\n" * 50 + "5,z\n")
    before = set(Path().iterdir())
    error = tsetlin(f"predict m new.csv --strict -o out.csv {flags}", 1).err
    assert error.startswith("tsetlin: error:")
    assert "'z'" in error
    assert set(Path().iterdir()) == before
    assert "'z'" in tsetlin(f"predict m new.csv -o out.csv {flags}").err


KEYS = [
    *("NULL", "NA", "007", "1.50", "1e3", " a", "a ", "A", "a", "01/02/2024", "2024-1-2", "?"),
    *("9" * 25, "x\ny", "x\r\ny", "x\ry", 'say "hi"', "+49 170 1", "@anna", "1,5", "é", "TRUE"),
]


def column(text, name):
    return [row[name] for row in csv.DictReader(io.StringIO(text, newline=""))]


@pytest.mark.parametrize("flags", ["", "--chunked"])
@pytest.mark.parametrize("name", ["new.csv", "new.parquet"])
def test_keys_come_back_as_they_went_in(tsetlin, name, flags):
    n = len(KEYS)
    table = pd.DataFrame(
        {"key": KEYS, "x": ["1.50", "NA"] * (n // 2), "kind": [" A", "b"] * (n // 2)}
    )
    if name == "new.csv":
        table.to_csv(name, index=False, quoting=csv.QUOTE_ALL)
    else:
        pytest.importorskip("pyarrow")
        table.to_parquet(name)
    out = tsetlin(f"predict m {name} --keep key --keep x --keep kind --verbatim {flags}").out
    assert {name: column(out, name) for name in table} == table.to_dict("list")
    assert column(out, "prediction") == ["-ve", "+ve"] * (n // 2)


@pytest.mark.parametrize("flags", ["", "--chunked"])
def test_keys_keep_their_padding_without_quotes(tsetlin, flags):
    Path("new.csv").write_text("key,x,kind\n a,1,a\na ,2,a\n,3,a\n")
    out = tsetlin(f"predict m new.csv --keep key {flags}").out
    assert column(out, "key") == [" a", "a ", ""]


def test_keeping_a_key_leaves_line_breaks_in_names_and_categories_alike(tsetlin):
    rows = [f'"k\r\n{n}","{"ab"[n % 2]}\r\nc",{n % 2}' for n in range(40)]
    Path("t.csv").write_bytes("\r\n\r\n".join(['key,"two\r\nlines",y', *rows]).encode())
    tsetlin(f"{FIT} --ignore key -o m")
    out = tsetlin("predict m t.csv --keep key --strict").out
    assert column(out, "key") == [f"k\r\n{n}" for n in range(40)]
    assert column(out, "prediction") == ["0", "1"] * 20


def test_keys_of_a_workbook(tsetlin):
    pytest.importorskip("openpyxl")
    keys = [key for key in KEYS if "\r" not in key]
    pd.DataFrame({"key": keys, "x": 1, "kind": "a"}).to_excel("new.xlsx", index=False)
    assert column(tsetlin("predict m new.xlsx --keep key --verbatim").out, "key") == keys


@pytest.mark.parametrize("flags", ["", "--chunked"])
@pytest.mark.parametrize(
    "labels",
    [
        ("01", "02"),
        ("true", "false"),
        ("1.50", "2.50"),
        ("+1", "-1"),
        ("1e3", "x"),
        ("none", "some"),
    ],
)
def test_labels_come_back_as_they_went_in(tsetlin, labels, flags):
    pd.read_csv("t.csv").assign(y=labels * 50).to_csv("t.csv", index=False)
    tsetlin(f"{FIT} -o m {flags}")
    assert column(tsetlin(f"predict m t.csv {flags}").out, "prediction") == list(labels * 50)
