"""`tsetlin predict`"""

import json
import re
import warnings
from argparse import Namespace
from collections.abc import Iterable
from typing import Any

import pandas as pd

from tsetlinkit._base.atomic import write_atomically
from tsetlinkit._base.errors import DataWarning, InputError, listed, warn
from tsetlinkit._base.parameters import PROPER_FRACTION
from tsetlinkit._base.signatures import CSV_CELL, Signature
from tsetlinkit._cli import outputs
from tsetlinkit._cli.explain import check_reasons
from tsetlinkit._cli.inputs import ModelReader, open_table_model
from tsetlinkit._data.scans import types_of
from tsetlinkit._tables.write import csv_bytes, json_lines, without_formulas


def run(arguments: Namespace) -> None:
    model = open_table_model(arguments.model)
    if as_json := (arguments.output or "").lower().endswith(".jsonl"):
        outputs.check_file(arguments, "-o", arguments.output, _json_signature(arguments.keep))
    else:
        outputs.check_csv(arguments, _signature(model, arguments.keep))
    if arguments.probabilities and model._model.task.is_regression:
        raise InputError(
            f"--probabilities needs classes, but {arguments.model} predicts a number. Leave it out."
        )
    _check_amounts(arguments, model)
    check_reasons(arguments, model)
    weighting = model._weighting()
    if arguments.probabilities and weighting:
        warn(
            f"These are the probabilities {weighting.condition}, as the model was fitted with "
            f"--balanced or class_weight. {weighting}"
        )
    if arguments.strict:
        warnings.simplefilter("error", DataWarning)
    try:
        results = (_results(arguments, model, X, frame) for X, frame in _parts(arguments, model))
        if as_json:
            write_atomically(arguments.output, map(json_lines, results))
        else:
            outputs.write_csv(arguments, results)
    except DataWarning as warning:
        raise InputError(f"{warning} With --strict, that is an error.") from warning


def _check_amounts(arguments: Namespace, model: Any) -> None:
    if arguments.interval is not None:
        PROPER_FRACTION.check("--interval", arguments.interval)
        if not hasattr(model, "predict_interval"):
            raise InputError("--interval needs a rule model that predicts a number. Leave it out.")
    if arguments.exposure is not None and getattr(model._model.task, "exposure", None) is None:
        raise InputError(f"{arguments.model} was fitted without --exposure. Leave it out.")


def _signature(model: Any, keep: list[str]) -> Signature:
    """A CSV file has no mark of its writer, so a column that is not kept now may be the user's."""
    headers = [pd.DataFrame(columns=[name]) for name in keep]
    headers += [without_formulas(header, header=True)[0] for header in headers]
    kept = b"|".join(re.escape(csv_bytes(one, header=True)[:-1] + b",") for one in headers)
    labels, probabilities = (
        rb'(?="?%b_)%b' % (start, CSV_CELL) for start in (b"prediction", b"probability")
    )
    first = b"%b(?:,%b)*" % (labels, labels) if model._model.task.is_multilabel else b"prediction"
    return Signature(
        "a table of predictions, with no other columns than those of --keep,",
        rb"(?:%b)*%b(?:,lower,upper)?(?:,%b)*(?:,reason_\d+)*\n" % (kept, first, probabilities),
    )


def _json_signature(keep: list[str]) -> Signature:
    kept = (re.escape(json.dumps(name).encode()) for name in keep)
    names = b"|".join([*kept, rb'"(?:prediction|probability)(?:_(?:[^"\\]|\\.)*+)?"'])
    field = rb'(?:%b): (?:"(?:[^"\\]|\\.)*+"|[\w.+-]++)' % names
    kind = "a file of predictions, with no other fields than those of --keep,"
    return Signature(kind, rb'(?=[^\n]*"prediction)\{%b(?:, %b)*\}\n' % (field, field))


def _parts(arguments: Namespace, model: Any) -> Iterable[tuple[Any, pd.DataFrame]]:
    """The model's columns, and a frame with those to keep as they were written."""
    reader, kept = ModelReader(arguments, model), dict.fromkeys(arguments.keep, "raw")
    if arguments.exposure is not None:
        if arguments.exposure in types_of(model.booleanizer_):
            raise InputError("--exposure names an input of the model. Name another column.")
        kept[arguments.exposure] = "number"
    if reader.wants_chunks():
        return reader.chunks_with(kept)
    X, frame = reader.inputs_with(kept)
    if converted := [name for name in kept if name in X]:
        frame = frame.copy()
        frame[converted] = reader.reread(frame, dict.fromkeys(converted, "raw"))[converted]
    return [(X, frame)]


def _results(arguments: Namespace, model: Any, X: Any, frame: pd.DataFrame) -> pd.DataFrame:
    units = {} if arguments.exposure is None else {"exposure": frame[arguments.exposure]}
    results = {"prediction": model.predict(X, **units)}
    if arguments.interval is not None:
        bounds = model.predict_interval(X, arguments.interval, **units)
        results |= {"lower": bounds[:, 0], "upper": bounds[:, 1]}
    if model._model.task.is_multilabel:
        names = (f"prediction_{label}" for label in model.classes_)
        results = dict(zip(names, results["prediction"].T, strict=True))
    if arguments.probabilities:
        names = (f"probability_{label}" for label in model.classes_)
        results |= dict(zip(names, model.predict_proba(X).T, strict=True))
    if arguments.reasons:
        reasons = model.explain(X).reasons(arguments.reasons)
        results |= {name: column.to_numpy() for name, column in reasons.items()}
    if clashes := [name for name in arguments.keep if name in results]:
        raise InputError(f"--keep {listed(clashes)} clashes with a result. Rename that column.")
    return pd.DataFrame({name: frame[name] for name in arguments.keep} | results)
