"""The header as source: what compilers say of it, what it holds, and what it refuses."""

import re
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from c_programs import WARNINGS, write_headers
from generated_models import ALL, HOSTILE_TEXTS, generated
from line_cases import line_case
from tools import run_program

from tsetlinkit import (
    Booleanizer,
    CompositeClassifier,
    ImageBooleanizer,
    InputError,
    RuleClassifier,
    TsetlinClassifier,
    export,
)
from tsetlinkit._deploy.export import ensemble_of
from tsetlinkit._export import LANGUAGES
from tsetlinkit._export.c import table_bytes
from tsetlinkit._export.c.syntax import identifiers
from tsetlinkit._model.columns import Line

CORTEX = ("-mthumb", "-ffreestanding", "-Os")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """all.c includes a header for each family, and uses nothing of them."""
    folder = tmp_path_factory.mktemp("c")
    includes = write_headers(folder, [generated(name).model for name in ALL])
    for name, case, input_type in [
        ("single", "classic", "float32"),
        ("single_text", "words", "float32"),
        ("bytes", "patches, planes", "uint8"),
        ("shorts", "image, adaptive", "int16"),
        ("single_lines", "lines", "float32"),
        ("byte_lines", None, "int8"),
    ]:
        model = (generated(case) if case else line_case([Line(-9.0, 90.0, 0.1)])).model
        export(model, "c", folder / f"{name}.h", name=name, input_type=input_type)
        includes += f'#include "{name}.h"\n'
    (folder / "all.c").write_text(includes * 2)
    return folder


@pytest.mark.parametrize(
    "command",
    [
        "gcc -std=c99",
        "gcc -std=gnu17",
        "clang -std=c99",
        "g++ -x c++ -std=c++11",
        "clang -x c++ -std=c++17",
        "arm-none-eabi-gcc -std=c99 -ffreestanding -mcpu=cortex-m4",
    ],
)
def test_no_compiler_warns(folder, command):
    assert not run_program(*command.split(), *WARNINGS, "-c", "all.c", "-o", "all.o", cwd=folder)


def test_it_needs_no_library_and_no_writable_memory_on_a_cortex_m0(folder):
    names = ["rules", "quantity", "fuzzy", "dates", "image, adaptive", "patches", "composite"]
    models = [f"m{list(ALL).index(name)}" for name in (*names, "lines")] + ["bytes", "byte_lines"]
    calls = " + ".join(f"{name}_predict(row)" for name in models)
    source = f'#include "all.c"\ndouble start(const void *row) {{ return {calls}; }}\n'
    (folder / "bare.c").write_text(source)
    flags = (*CORTEX, *WARNINGS, "-mcpu=cortex-m0", "-nostdlib", "-e", "start")
    run_program("arm-none-eabi-gcc", *flags, "bare.c", "-lgcc", "-o", "bare", cwd=folder)
    text, data, bss = run_program("arm-none-eabi-size", folder / "bare").split()[6:9]
    assert (int(text) > 1000, int(data), int(bss)) == (True, 0, 0)


def test_code_for_a_cortex_m0_predicts_as_python_does(tmp_path):
    case = generated("patches, planes")
    export(case.model, "c", tmp_path / "model.h", input_type="uint8")
    (tmp_path / "main.c").write_text(
        f"""#include "model.h"
        static const uint8_t rows[] = {{{", ".join(map(str, case.X.ravel()))}}};
        static void system_call(int number, int a, const void *b, int c) {{
            register int r0 __asm__("r0") = a, r2 __asm__("r2") = c, r7 __asm__("r7") = number;
            register const void *r1 __asm__("r1") = b;
            __asm__ volatile("svc 0" : "+r"(r0) : "r"(r1), "r"(r2), "r"(r7) : "memory");
        }}
        void _start(void) {{
            for (size_t at = 0; at < sizeof rows; at += MODEL_N_INPUTS) {{
                const char index = (char)model_predict(rows + at);
                system_call(4, 1, &index, 1); /* write */
            }}
            system_call(1, 0, 0, 0); /* exit */
        }}"""
    )
    flags = (*CORTEX, "-mcpu=cortex-m0", "-nostdlib")
    run_program("arm-none-eabi-gcc", *flags, "main.c", "-lgcc", "-o", "main", cwd=tmp_path)
    indices = np.frombuffer(run_program("qemu-arm", tmp_path / "main"), np.uint8)
    assert case.model.classes_[indices].tolist() == case.predictions.tolist()


def test_labels_come_back_as_typed_and_no_text_acts(tmp_path):
    model = deepcopy(generated("hostile").model)
    labels = [*HOSTILE_TEXTS[:-4], "x" * 5000, "model_label $labels", "/*/??!\\\n#error", "\123"]
    task = replace(model._model.task, classes=np.array(labels, object), name="*/ #error ??/\n")
    model._adopt(replace(model._model, task=task))
    export(model, "c", tmp_path / "model.h", name="odd")
    (tmp_path / "main.c").write_text(
        """#include "model.h"
        #include <stdio.h>
        int main(void) {
            int i;
            for (i = 0; odd_label(i); ++i) printf("%s%c", odd_label(i), 0);
            return odd_label(-1) != NULL;
        }\n"""
    )
    run_program("gcc", "-std=c99", *WARNINGS, "main.c", "-o", "main", cwd=tmp_path)
    assert run_program(tmp_path / "main").decode().split("\0")[:-1] == labels
    assert "größe" in (tmp_path / "model.h").read_text("utf-8")


def test_names_that_collide_stay_apart():
    names = identifiers(["a b", "a_b", "A_B_2", "", "größe", "?", "column 1", "x" * 40, "x" * 41])
    assert names[:3] == ["A_B", "A_B_3", "A_B_2"]
    assert len(set(names)) == len(names)
    assert all(re.fullmatch("[A-Z0-9]+(_[A-Z0-9]+)*", name) for name in names)


@pytest.mark.parametrize(
    ("flags", "second", "complaint"),
    [(["-ffast-math"], "rules", "fno-finite-math-only"), ([], "classic", "redefinition")],
)
def test_what_would_go_wrong_in_silence_does_not_compile(tmp_path, flags, second, complaint):
    export(generated("rules").model, "c", tmp_path / "a.h")
    export(generated(second).model, "c", tmp_path / "b.h")
    (tmp_path / "main.c").write_text('#include "a.h"\n#include "b.h"\n')
    with pytest.raises(AssertionError, match=complaint):
        run_program("gcc", *flags, "-fsyntax-only", "main.c", cwd=tmp_path)


def test_only_included_literals_are_stored_and_in_bytes_if_they_fit(tmp_path):
    model = generated("bits").model
    export(model, "c", tmp_path / "model.h")
    source = re.sub(r"/\*.*?\*/", "", (tmp_path / "model.h").read_text(), flags=re.DOTALL)
    literals = re.search(r"uint8_t model_literals\[] = {(.*?)}", source, re.DOTALL)[1]
    assert 0 < literals.count(",") <= model.include_[model.weights_ != 0].sum()
    assert "typedef int8_t model_sum;" in source


def test_the_size_that_shrinking_aims_at_is_that_of_the_compiled_tables(folder):
    source, tables = '#include "all.c"\n', ("tests", "literals", "clauses", "bias")
    for at, name in enumerate(ALL):
        form = ensemble_of(generated(name).model).prepared(LANGUAGES["c"])
        members = [f"_m{nth}" for nth in range(len(form.models))] if form.is_composite else [""]
        own = tables + ("lines",) * bool(form.models[0].lines)
        size = " + ".join(f"sizeof m{at}{member}_{table}" for member in members for table in own)
        source += f'_Static_assert({size} == {table_bytes(form)}, "{name}");\n'
    (folder / "sizes.c").write_text(source)
    assert not run_program("arm-none-eabi-gcc", *CORTEX, "-fsyntax-only", "sizes.c", cwd=folder)


@pytest.mark.parametrize("name", ["rules", "classic", "labels", "composite"])
def test_the_logit_scale_gives_pythons_probabilities(name):
    case = generated(name)
    logits = ensemble_of(case.model).logit_scale * case.call("decision_function")
    if logits.ndim == 1:
        logits = np.column_stack([np.zeros_like(logits), logits])
    odds = np.exp(logits)
    found = odds / (1 + odds if name == "labels" else odds.sum(axis=1, keepdims=True))
    np.testing.assert_allclose(found, case.call("predict_proba"), atol=1e-12)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        *(("rules", {"name": bad}, "C identifier") for bad in ("1a", "a b", "_a", "a__b", "", 3)),
        ("rules", {"name": "a\n"}, "C identifier"),
        ("rules", {"input_type": "double"}, "input_type.*float64"),
        ("classic", {"input_type": "int16"}, "'mass' has missing values.*Use 'float64'"),
        ("words", {"input_type": "uint8"}, "'note' has text"),
        ("dates", {"input_type": "float32"}, "'when' has dates"),
    ],
)
def test_refusals(tmp_path, name, options, message):
    with pytest.raises(InputError, match=message):
        export(generated(name).model, "c", tmp_path / "model.h", **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("values", "input_type", "message"),
    [
        (np.arange(40) * 100, "int8", "outside the range"),
        (np.arange(40) - 20, "uint8", "outside the range"),
        (np.arange(40) / 100, "int16", "the same to"),
        (np.tile([0.1, 0.3], 20), "int16", "0.2, which is too fine"),
        (np.arange(40) + 1.7e9, "float32", "the same to"),
        (np.arange(40) * 1e40, "float32", "outside the range"),
    ],
)
def test_a_type_that_cannot_hold_or_part_the_thresholds(tmp_path, values, input_type, message):
    X = pd.DataFrame({"std_x": values})
    model = RuleClassifier().fit(X, X.std_x > X.std_x.median())
    with pytest.raises(InputError, match=f"Column 'std_x' .*{message}"):
        export(model, "c", tmp_path / "model.h", input_type=input_type)


@pytest.mark.parametrize(
    ("line", "input_type", "message"),
    [
        (Line(0.0, 900.0, 1.0), "uint8", "outside the range"),
        (Line(-40.0, 90.0, 1.0), "uint16", "outside the range"),
        (Line(0.0, 1.0, 1e-4), "int16", "too fine"),
        (Line(1.7e9, 1.7e9 + 40, 1.0), "float32", "too fine"),
        (Line(0.0, 1e40, 1e37), "float32", "outside the range"),
        (Line(0.0, 90.0, 0.3), "int16", "cannot be counted in integers"),
    ],
)
def test_a_type_that_does_not_suit_a_line(tmp_path, line, input_type, message):
    with pytest.raises(InputError, match=f"Column 'c0' has a line .*{message}"):
        export(line_case([line]).model, "c", tmp_path / "model.h", input_type=input_type)


def test_a_line_is_one_entry_whatever_its_steps(tmp_path):
    def lines_of_source(step):
        export(line_case([Line(0.0, 1.0, step)]).model, "c", tmp_path / "model.h")
        return (tmp_path / "model.h").read_text().splitlines()

    few, many = lines_of_source(0.1), lines_of_source(1e-6)
    assert len(few) == len(many)
    assert sum("for each 1e-06 of c0, from 0 to 1" in line for line in many) == 1


@pytest.mark.parametrize("method", ["auto", "adaptive"])
def test_images_from_0_to_1_do_not_take_bytes(tmp_path, method):
    X = np.random.default_rng(0).random((20, 4, 4))
    model = TsetlinClassifier(4, n_epochs=1, booleanizer=ImageBooleanizer(method), random_state=0)
    with pytest.raises(InputError, match="Channel 0"):
        export(model.fit(X, np.arange(20) % 2), "c", tmp_path / "model.h", input_type="uint8")


def test_members_that_match_spellings_differently_are_refused(tmp_path):
    X = pd.DataFrame({"unit": ["mW"] * 30 + ["kW"] * 20 + ["MW"] * 10})
    members = [
        TsetlinClassifier(4, n_epochs=1, booleanizer=Booleanizer(max_categories=limit))
        for limit in (2, 64)
    ]
    model = CompositeClassifier(members, random_state=0).fit(X, X.unit == "mW")
    with pytest.raises(InputError, match="other spellings in 'unit'"):
        export(model, "c", tmp_path / "model.h")


NARROW_DOUBLE = ["-U__DBL_MANT_DIG__", "-D__DBL_MANT_DIG__=24"]
WIDE_ARITHMETIC = ["-U__FLT_EVAL_METHOD__", "-D__FLT_EVAL_METHOD__=2"]


@pytest.mark.parametrize("flags", [NARROW_DOUBLE, WIDE_ARITHMETIC])
def test_other_doubles_stop_the_compiler_only_where_they_would_round(tmp_path, flags):
    def compiles(name, call, *more, input_type="float32"):
        export(generated(name).model, "c", tmp_path / "a.h", input_type=input_type)
        (tmp_path / "main.c").write_text(f'#include "a.h"\nvoid f(void *p) {{ {call}; }}\n')
        command = "gcc", "-std=c99", "-Werror", "-fsyntax-only", *flags, *more, "main.c"
        return not run_program(*command, cwd=tmp_path)

    assert compiles("rules", "model_predict(p)")
    assert compiles("quantity", "model_predict(p)", "-DMODEL_ALLOW_ROUNDING")
    with pytest.raises(AssertionError, match="model_scores"):
        compiles("rules", "model_scores(p, p)")
    with pytest.raises(AssertionError, match="MODEL_ALLOW_ROUNDING"):
        compiles("quantity", "model_predict(p)")
    with pytest.raises(AssertionError, match="MODEL_ALLOW_ROUNDING"):
        compiles("lines", "model_predict(p)")
    if flags == NARROW_DOUBLE:
        with pytest.raises(AssertionError, match="--input-type float32"):
            compiles("rules", "model_predict(p)", input_type="float64")
