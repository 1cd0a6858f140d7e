"""Exported modules in Icarus, Yosys and Verilator."""

import re
import subprocess
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from generated_models import COMPOSITES, IMAGES, ODD_TABLES, PATCHES, TABLES, Case, generated
from line_cases import line_case
from scipy import sparse
from tools import need_program, run_program

from tsetlinkit import (
    DataWarning,
    FuzzyTsetlinClassifier,
    InputError,
    TsetlinClassifier,
    export,
    load,
)
from tsetlinkit._cli.main import main
from tsetlinkit._export.verilog import KEYWORDS
from tsetlinkit._model.clauses import Clauses

both_styles = pytest.mark.parametrize("pipelined", [False, True], ids=["plain", "pipelined"])
MODULE, BENCH = Path("m.v"), Path("m_tb.v")
NO_LATCHES = "check -assert; select -assert-none t:*LATCH* t:*latch*"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(case, **options):
    """The module's text. Generated rows have gaps in every column of a frame."""
    options.setdefault("missing", isinstance(case.X, pd.DataFrame))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)
        export(case.model, "verilog", MODULE, rows=case.X, **options)
    return MODULE.read_text("utf-8")


def simulate(module=MODULE, bench=BENCH):
    assert run_program("iverilog", "-g2005", "-Wall", "-o", "run", module, bench) == b""
    command = [need_program("vvp"), "-n", "run"]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    return ended.returncode, ended.stdout


def assert_passes(n_rows, **files):
    assert simulate(**files) == (0, f"PASS: {n_rows} rows\n")


def synthesize(then=""):
    script = f"read_verilog m.v; synth -top m; {NO_LATCHES}; {then}"
    assert run_program("yosys", "-q", "-e", ".", "-p", script) == b""


def lint():
    assert run_program("verilator", "--lint-only", "-Wall", MODULE) == b""


def with_clauses(clauses, votes, bias, tolerance=None):
    """A model of four bits that votes as given, on all 16 rows."""
    X, n_classes = np.arange(16)[:, None] >> np.arange(4) & 1, max(2, len(bias))
    model = TsetlinClassifier(2, n_epochs=1, random_state=0).fit(X, np.arange(16) % n_classes)
    tolerances = tolerance and [tolerance] * len(clauses)
    voter = Clauses.of(
        clauses, np.reshape(votes, (len(clauses), len(bias))), np.array(bias), tolerances
    )
    model._adopt(replace(model._model, rule_clauses=voter))
    return Case(model, X)


def table_in(text, key):
    """The entries of the header whose keys match."""
    return re.findall(rf"^//   {key}(?: \(unused\))? +(.*)$", text, re.MULTILINE)


@both_styles
@pytest.mark.parametrize("name", TABLES | ODD_TABLES | IMAGES)
def test_every_family_agrees_with_python(name, pipelined):
    case = generated(name)
    write(case, pipelined=pipelined)
    assert_passes(case.X.shape[0])


@pytest.mark.slow
@both_styles
@pytest.mark.parametrize("name", TABLES | ODD_TABLES | IMAGES)
def test_other_seeds_pass_every_tool(name, pipelined):
    for seed in (1, 2):
        write(case := generated(name, seed), pipelined=pipelined)
        assert_passes(case.X.shape[0])
        lint()
    synthesize()


@both_styles
def test_a_line_is_one_product(pipelined):
    case = line_case()
    text = write(case, pipelined=pipelined)
    assert text.count(" * ") == case.X.shape[1]  # one step needs none, and the header has one
    assert_passes(len(case.X))
    lint()


def test_the_header_says_which_bits_an_empty_cell_has():
    case = generated("filled")
    blank = Case(case.model.booleanizer_, case.X[:1].mask(np.ones((1, case.X.shape[1]), bool)))
    meanings = table_in(write(case), r"bits\[\d+\]")
    said = [one.endswith((", or empty", "is missing")) for one in meanings]
    assert said == blank.call("transform")[0].astype(bool).tolist()


MOST = 2**31 - 1
EDGES = {
    "no clause": ([], [], [0, 0, 0]),
    "no clause, one output": ([], [], [1]),
    "a class without clauses": ([[0]], [2, 0, 0], [0, 1, 1]),
    "cancelling clauses": ([[0, 5], [5, 0], [2]], [[3, 0], [-3, 0], [0, 1]], [0, 0]),
    "an impossible clause": ([[0, 4], [1]], [[5], [-1]], [1]),
    "sums on the ends of a width": ([[0], [1], [2]], [[7, 0], [-8, -4], [0, -4]], [0, 0]),
    "sums just past them": ([[0], [1]], [[8, 0], [0, -9]], [0, 0]),
    "only negative sums": ([[0], [1]], [[-1, 0], [0, -1]], [-1, -1]),
    "sums beyond 32 bits": ([[0], [1], [2], [2]], [[MOST, -MOST]] * 4, [MOST, -MOST]),
    "ties among seven": ([[0], [1], [2]], np.arange(21).reshape(3, 7) % 4 == 1, [0] * 7),
    "fuzzy, shorter and longer than the tolerance": (
        [[], [0], [0, 1], [0, 1, 6], [0, 1, 2, 3], [0, 1, 2, 3, 4, 5, 6]],
        [[1, 0], [-1, 2], [3, -3], [1, -1], [-5, 1], [2, -1]],
        [0, 0],
        3,
    ),
    "fuzzy, tolerance 1": ([[], [0, 5]], [[1, 0], [0, 2]], [0, 0], 1),
    "fuzzy, a huge tolerance": ([[0, 5], [1]], [[1, 0], [0, 1]], [0, 0], 2**15),
}


@both_styles
@pytest.mark.parametrize("name", EDGES)
def test_edges_of_the_arithmetic(name, pipelined):
    write(with_clauses(*EDGES[name]), pipelined=pipelined)
    assert_passes(16)
    lint()
    if pipelined:  # it has all the logic of the other style
        synthesize()


@pytest.mark.parametrize(
    ("name", "width"), [("sums on the ends of a width", 4), ("sums just past them", 5)]
)
def test_scores_are_just_wide_enough(name, width):
    assert f"output wire [{2 * width - 1}:0] scores" in write(with_clauses(*EDGES[name]))


def test_a_clause_is_built_once_for_all_classes():
    text = write(with_clauses([[0, 1], [1, 0], [0, 1], [2, 3]], np.eye(4)[:, :3] + 1, [0, 0, 0]))
    assert re.findall(r"wire clause_\d+ = (.*);", text) == [
        "&{bits[0], bits[1]}",
        "&{bits[2], bits[3]}",
    ]


def test_latency_grows_with_the_logarithm_of_the_clauses():
    def latency(n_clauses):
        clauses = [np.flatnonzero(at >> np.arange(8) & 1) for at in range(1, n_clauses + 1)]
        text = write(with_clauses(clauses, np.ones(n_clauses), [0]), pipelined=True)
        assert_passes(16)
        (stated,) = set(re.findall(r"LATENCY = (\d+)", text))
        assert text.count(f"LATENCY = {stated}") == 2  # in the header and as a localparam
        return int(stated)

    assert [latency(n) for n in (2, 8, 32, 128)] == [2, 3, 4, 5]


@both_styles
@pytest.mark.parametrize("name", ["classic", "fuzzy", "quantity"])
def test_the_synthesized_gates_pass_the_bench(name, pipelined):
    case = generated(name)
    write(case, pipelined=pipelined)
    lint()
    synthesize("opt_clean -purge; write_verilog -noattr gates.v")
    assert_passes(len(case.X), module="gates.v")


@pytest.mark.parametrize(
    "name", ["classic", "labels", "quantity", "rules", "rules, quantity", "filled"]
)
def test_a_design_wired_by_the_header_alone_predicts_as_python(name):
    """Unlike the bench, this shares no code with the exporter."""
    case = generated(name)
    text, model = write(case), case.model
    bits = Case(model.booleanizer_, case.X).call("transform").copy()
    empty = case.X[table_in(text, r"unknown\[\d+\]")].isna().to_numpy()
    for line, meaning in enumerate(table_in(text, r"bits\[\d+\]")):
        assert meaning.startswith(model.booleanizer_.get_feature_names_out()[line])
        bits[case.X[meaning.split()[0]].isna(), line] = line % 2  # said to be ignored
    (port,) = re.findall(r"output wire .* (value|labels|class_index)$", text, re.MULTILINE)
    steps = (
        f"b = 'b{''.join(map(str, row[::-1]))}; u = 'b{''.join(map(str, 1 * gaps[::-1]))}; "
        f'#1 $display("%0d", it.{port});\n'
        for row, gaps in zip(bits, empty, strict=True)
    )
    Path("own.v").write_text(
        f"module own; reg [{bits.shape[1] - 1}:0] b; reg [{empty.shape[1] - 1}:0] u;\n"
        f"m it (.bits(b), .unknown(u)); initial begin {''.join(steps)} end endmodule\n"
    )
    found = np.array(simulate(bench="own.v")[1].split(), dtype=int)
    if port == "value":
        offset, _, scale, *_ = table_in(text, "prediction")[0].split()
        assert (float(offset) + float(scale) * found == case.predictions).all()
    elif port == "labels":
        assert table_in(text, r"labels\[\d\]") == list(model.classes_)
        assert (found[:, None] >> np.arange(3) & 1 == case.predictions).all()
    else:
        labels = np.array(table_in(text, r"class \d+"))
        assert (labels[found] == case.predictions.astype(str)).all()


@pytest.mark.parametrize(
    ("name", "pipelined", "right", "wrong", "message"),
    [
        ("classic", False, r"(wire clause_\d+ = )", r"\1~", r"row \d+: score \d is -?\d+, exp"),
        ("classic", True, r"(clause_\d+ <= |clause_\d+ = )", r"\1~", r"row \d+: score \d is"),
        ("classic", False, r"\) > \$signed", ") >= $signed", r"row \d+: class_index is \d, exp"),
        ("classic", False, r"class_index = \w+", "class_index = 2'bxx", "class_index is x"),
        ("labels", False, ">= ", "> ", r"labels is [01]{3}, expected [01]{3}"),
        ("quantity", False, r"value = clipped_0", "value = score_0", r"value is -?\d+, expected"),
        ("classic", True, r"valid\[LATENCY-1\];", "valid[LATENCY-2];", "out_valid is"),
        ("classic", True, r"reset \?", "reset & ~in_valid ?", "out_valid is 1"),
        ("classic", True, r"always @\(posedge clk\) held", "always @* held", r"row \d+: "),
    ],
)
def test_the_bench_fails_on_a_tampered_module(name, pipelined, right, wrong, message):
    tampered, n_changes = re.subn(right, wrong, write(generated(name), pipelined=pipelined))
    assert n_changes
    MODULE.write_text(tampered, "utf-8")
    status, printed = simulate()
    assert status == 1
    assert re.search(message, printed)
    assert "FAIL" in printed
    assert "PASS" not in printed
    assert len(set(re.findall(r"^row \d+", printed, re.MULTILINE))) <= 10


def test_text_stays_inside_its_comment():
    texts = [
        *("synthesis translate_off", "// synopsys translate_off", "/* Pragma translate_off */"),
        *("`define bits 0", '`include "x"', "*/ wire", "(* keep *)", "a\nendmodule", "a\rb\fc"),
        *("verilator lint_off", "end\\", "nul\0l", "größe", "x" * 40_000, "\u2028", "\udc80"),
    ]
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(0, 2, (64, len(texts))), columns=pd.Index(texts, dtype=object))
    y = pd.Series(texts * 4, dtype=object, name=texts[0])
    text = write(Case(TsetlinClassifier(2, n_epochs=1, random_state=0).fit(X, y), X))
    comments = [line[2:] for line in text[: text.index("\nmodule m (")].splitlines()]
    active = r"(?i)`|/\*|\*/|//|\(\*|\\$|synthesis|synopsys|pragma|translate_off|verilator"
    assert not [line for line in comments if re.search(active, line) or not line.isprintable()]
    names = table_in(text, r"unknown\[\d+\]")
    decoded = [name.encode("latin-1").decode("unicode_escape") for name in names]
    assert decoded == [one[:400] for one in texts]
    assert "größe" in names
    assert_passes(64)
    synthesize("select -assert-min 1 t:$_*")
    lint()


def test_the_port_for_empty_cells_is_there_if_training_saw_one(birds):
    X, y = birds
    model = TsetlinClassifier(10, n_epochs=2, random_state=0)
    assert "input wire [3:0] unknown" in write(Case(model.fit(X, y), X), missing=False)
    assert_passes(len(X))
    text = write(Case(model.fit(X.fillna(4), y), X.fillna(4)), missing=False)
    assert "unknown" not in text
    assert "Every cell must be filled" in text
    assert_passes(len(X))

    with pytest.raises(InputError, match=r"empty cells in 'mass'.*missing=True"):
        write(Case(model, X), missing=False)
    assert MODULE.read_text("utf-8") == text
    write(Case(model, X), missing=True)
    assert_passes(len(X))


def test_a_very_wide_model_gets_lines_only_for_the_bits_that_it_reads():
    rng = np.random.default_rng(0)
    dense = rng.integers(0, 2, (60, 3))
    rows, columns = np.nonzero(dense)
    X = sparse.csr_array((np.ones(len(rows)), (rows, 30_000 * columns + 9_000)), (60, 70_000))
    model = TsetlinClassifier(2, n_epochs=1, random_state=0).fit(X, dense[:, 0])

    def reading(*clauses):
        model._adopt(
            replace(
                model._model,
                rule_clauses=Clauses.of(clauses, np.eye(2)[: len(clauses)], np.zeros(2)),
            )
        )
        return Case(model, X)

    text = write(reading([9_000, 70_000 + 69_000], [39_000]), missing=True)
    assert table_in(text, r"bits\[\d+\]") == ["x9000 != 0", "x39000 != 0", "x69000 != 0"]
    assert table_in(text, r"unknown\[\d+\]") == ["x9000", "x39000", "x69000"]
    assert_passes(60)
    with pytest.raises(InputError, match=r"reads 70,000 bits"):
        write(reading(range(70_000)))


def test_rows_wider_than_a_word_of_the_bench():
    X = np.random.default_rng(0).integers(0, 2, (30, 600))
    model = FuzzyTsetlinClassifier(2, n_epochs=3, random_state=0).fit(X, np.arange(30) % 3)
    write(Case(model, X), pipelined=True)
    assert_passes(30)


@pytest.mark.parametrize(
    ("file", "given", "name"),
    [
        ("iris.v", None, "iris"),
        ("my model-2.v", None, "my_model_2"),
        ("3d.v", None, "model_3d"),
        ("design.v", None, "model_design"),
        ("scores.v", None, "model_scores"),
        ("iris.v", "Module", "Module"),
    ],
)
def test_the_name_of_the_module(file, given, name):
    case = generated("bits")
    export(case.model, "verilog", file, name=given, rows=case.X[:3])
    assert f"\nmodule {name} (" in Path(file).read_text()
    assert_passes(3, module=file, bench=file.replace(".v", "_tb.v"))


def test_without_rows_there_is_no_bench():
    export(generated("bits").model, "verilog", MODULE)
    assert list(Path().iterdir()) == [MODULE]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        *(("bits", {"name": word}, "keyword") for word in ("module", "xor", "logic", "wone")),
        *(("bits", {"name": bad}, "letters") for bad in ("", "1a", "a b", "a\n", "é", 3)),
        ("bits", {"name": "clause_0"}, "signal"),
        ("bits", {"pipelined": "no"}, "True or False"),
        ("bits", {"rows": "rows.csv"}, "read_table"),
        ("bits", {"rows": np.zeros((0, 70))}, "no rows"),
        ("bits", {"rows": np.zeros((2, 69))}, "69 features"),
        ("image", {"missing": True}, "no empty cells"),
        (next(iter(PATCHES)), {}, "convolutional.*to C"),
        (next(iter(COMPOSITES)), {}, "Composite.*to C"),
    ],
)
def test_refusals_write_nothing(name, options, message):
    with pytest.raises(InputError, match=message):
        export(generated(name).model, "verilog", MODULE, **options)
    assert not list(Path().iterdir())


@pytest.mark.slow
def test_the_keywords_are_keywords():
    def is_legal(word):
        Path("k.v").write_text(f"module {word}; endmodule\n")
        command = [need_program("iverilog"), "-g2012", "-o", "run", "k.v"]
        return not subprocess.run(command, capture_output=True, check=False).returncode

    assert is_legal("model")
    assert set(filter(is_legal, KEYWORDS)) <= {"mailbox", "process", "semaphore", "std"}


def test_the_command_reads_rows_as_predict_does(birds, capsys):
    X, y = birds
    X.assign(species=y).to_csv("train.csv", index=False)
    assert main(["fit", "train.csv", "--target", "species", "-o", "birds.tm"]) == 0
    shuffled = X.assign(extra=1)[["ringed", "extra", "mass", "island", "wing"]]
    shuffled.to_csv("rows.csv", index=False, sep=";", decimal=",")
    command = ["export", "birds.tm", "--to", "verilog", "--pipelined", "--name", "top", "-o"]
    assert main([*command, "m.v", "--rows", "rows.csv", "--separator", ";"]) == 0
    assert_passes(len(X))
    export(load("birds.tm"), "verilog", "own.v", name="top", pipelined=True, rows=X)
    assert BENCH.read_text() == Path("own_tb.v").read_text()

    table = Path("rows.csv").rename("rows_tb.csv").read_bytes()
    assert main([*command, "rows.csv", "--rows", "rows_tb.csv"]) != 0
    assert "would overwrite" in capsys.readouterr().err
    assert Path("rows_tb.csv").read_bytes() == table
    with pytest.raises(SystemExit):
        main([*command, "m.v", "--separator", ";"])
    assert "--rows" in capsys.readouterr().err
