"""A file for a saved model is read as the file of training was."""

import os
import subprocess
import sys
from argparse import Namespace

import numpy as np
import pandas as pd
import pytest

from tsetlinkit import Booleanizer, DataWarning, InputError, load, read_table
from tsetlinkit._cli.inputs import ModelReader

OPTIONS = dict.fromkeys(
    ["separator", "encoding", "decimal", "dates", "header", "sheet", "na_values"]
)


@pytest.fixture
def trained(tmp_path):
    def fit(text, drop=(), **options):
        (tmp_path / "old").write_text(text, encoding="utf-8")
        return Booleanizer().fit(read_table(tmp_path / "old", **options).drop(columns=list(drop)))

    return fit


@pytest.fixture
def read(tmp_path):
    def for_model(booleanizer, text=None, **options):
        if text is not None:
            (tmp_path / "new").write_text(text, encoding="utf-8")
        arguments = Namespace(table=tmp_path / "new", **OPTIONS | options)
        return ModelReader(arguments, booleanizer).inputs()

    return for_model


@pytest.mark.parametrize(
    ("old", "options", "new", "expected"),
    [
        ("10%\n80%", {}, "25%", 0.25),
        ("10%\n80%", {}, "0", 0),
        ("40 kg\n50 kg", {}, "45", 45),
        ("$4\n$5", {}, "6", 6),
        ("4 €\n5 €", {}, "6 EUR", 6),
        ("8.500\n9.000", {"decimal": ","}, "8.500", 8500),
        ("8.500\n9.000", {"decimal": ","}, "8.5", 8.5),
        ("1.5\n2.5", {}, '"1,234"', 1234),
        ("12/31/2024\n01/02/2024", {}, "03/04/2024", pd.Timestamp("2024-03-04")),
        ("12/31/2024\n01/02/2024", {}, "13/04/2024", pd.Timestamp("2024-04-13")),
        ("01/02/2024\n01/03/2024", {"dates": "dmy"}, "03/04/2024", pd.Timestamp("2024-04-03")),
    ],
)
def test_training_settles_what_a_file_leaves_open(trained, read, old, options, new, expected):
    assert read(trained(f"a\n{old}\n", **options), f"a\n{new}\n").a.tolist() == [expected]


def test_a_flag_or_a_column_in_another_notation_overrules_training(trained, read):
    booleanizer = trained("a;b\n1,5;2,5\n3,5;4,5\n")
    with pytest.warns(DataWarning, match="'8.500' in column 'a', which was not read as in"):
        assert read(booleanizer, "a;b\n8.500;1.5\n").a.tolist() == [8.5]
    assert read(booleanizer, "a;b\n8.500;1\n", decimal=".").a.tolist() == [8.5]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("10%\n80%", "80", "held percentages in training"),
        ("10%\n80%", "0.8", "held percentages in training"),
        ("40 kg\n50 kg", "900 g", "line 2 has '900 g' in column 'a', which was in 'kg'"),
        ("$4\n$5", "5%", r"was in '\$'"),
    ],
)
def test_another_unit_is_refused(trained, read, old, new, message):
    with pytest.raises(InputError, match=message):
        read(trained(f"a\n{old}\n"), f"a\n{new}\n")


def test_a_new_percent_sign_gives_a_warning(trained, read):
    with pytest.warns(DataWarning, match="had no % in training"):
        read(trained("a\n10\n80\n"), "a\n10%\n")


@pytest.mark.parametrize("write", ["to_excel", "to_parquet"])
def test_stored_fractions_are_percentages(trained, read, tmp_path, write):
    booleanizer = trained("a\n10%\n80%\n")
    with (tmp_path / "new").open("wb") as file:
        getattr(pd.DataFrame({"a": [0.25]}), write)(file, index=False)
    assert read(booleanizer).a.tolist() == [0.25]
    with (tmp_path / "new").open("wb") as file:
        getattr(pd.DataFrame({"a": [25]}), write)(file, index=False)
    with pytest.raises(InputError, match="held percentages"):
        read(booleanizer)


def test_the_notation_is_saved_and_serves_a_second_reading(tsetlin, tmp_path):
    (tmp_path / "old").write_text("a;w;y\n" + "8,5;4 kg;0\n9,5;5 kg;1\n" * 20)
    tsetlin("fit old --target y -o m.tsetlin")
    assert [c.unit for c in load("m.tsetlin").booleanizer_._columns] == ["", "kg"]
    (tmp_path / "new").write_text("a;w\n9,500;5\n")
    assert tsetlin("predict m.tsetlin new --keep w").out.split() == ["w,prediction", "5,1"]


@pytest.mark.parametrize("target", ["x0", "x1", "x2"])
def test_without_a_header_the_width_must_be_that_of_training(trained, read, target):
    booleanizer = trained("5,7,9\n6,8,3\n", drop=[target])
    assert read(booleanizer, "4,6\n").iloc[0].tolist() == [4, 6]
    for row in "4", "9,4,6,8":
        with pytest.raises(InputError, match=r"no header .* training had 3 columns"):
            read(booleanizer, row + "\n")


def test_a_last_column_that_is_taken_for_the_target_gives_a_warning(trained, read):
    for booleanizer in trained("5,7,9\n6,8,3\n", drop=["x2"]), Booleanizer().fit(np.eye(2) * 5):
        with pytest.warns(DataWarning, match="'x2' went unused"):
            assert read(booleanizer, "4,6,8\n").iloc[0].tolist() == [4, 6]


@pytest.mark.parametrize(
    "cells",
    [
        pd.Categorical([1.0, 2.0, 3.0]),
        pd.Categorical(pd.to_datetime(["2024-01-01", "2024-01-02", "2024-01-03"])),
        [" a", "a", "b "],
        ["?", "a", None],
        [" ?", " a", " b, c"],
        ["NA", "null", "north"],
        ["", "a", "b"],
    ],
)
def test_categories_survive_to_csv(read, cells):
    frame = pd.DataFrame({"c": cells, "n": [5, 6, 7]})
    booleanizer = Booleanizer().fit(frame)
    again = read(booleanizer, frame.to_csv(index=False))
    assert booleanizer.transform(again).tolist() == booleanizer.transform(frame).tolist()


@pytest.mark.skipif(not os.path.lexists("/dev/stdout"), reason="needs /dev/stdout")
@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_output_to_a_standard_stream_is_appended_to_its_file(tmp_path, stream):
    log = tmp_path / "log"
    log.write_text("old ")
    code = (
        "import sys; from tsetlinkit._base.atomic import write_atomically as write; "
        f"sys.{stream}.write('printed '); write('/dev/{stream}', b'new')"
    )
    with log.open("ab") as file:
        subprocess.run([sys.executable, "-c", code], check=True, **{stream: file})
    assert log.read_text() == "old printed new"
