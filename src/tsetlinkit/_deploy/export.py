"""`export`: from an estimator to its models, and from those to the files of a language."""

import inspect
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from tsetlinkit._base.atomic import check_writable, is_replaceable, write_together
from tsetlinkit._base.errors import InputError, listed, suggestion
from tsetlinkit._estimators.base import ClauseEstimator, check_is_ours
from tsetlinkit._estimators.composite import CompositeClassifier
from tsetlinkit._export import LANGUAGES
from tsetlinkit._export.ensemble import Ensemble
from tsetlinkit._export.verilog.bench import BenchRows


def export(model: Any, to: str, path: str | os.PathLike[str], **options: Any) -> None:
    """Write a fitted model in a form that predicts without tsetlinkit, and exactly as it does.

    Parameters
    ----------
    model : estimator
        Any fitted estimator of tsetlinkit. A target refuses by name a family that it cannot hold.
    to : "c", "verilog", "onnx", "sql" or "python"
    path : str or path
        The file to write. It is replaced whole or not at all.
    **options
        Those of the target. See its page of the manual.
    """
    files = files_of(model, to, path, options)
    for beside in files.keys() - {Path(path)}:
        check_writable(beside)
        if not is_replaceable(beside, LANGUAGES[to].signature.pattern):
            raise InputError(
                f"The export also writes {beside}, which exists and is not from tsetlinkit. "
                "Move it, or choose another path."
            )
    write_together(files)


def files_of(
    model: Any, to: str, path: str | os.PathLike[str], options: dict[str, Any]
) -> dict[Path, bytes]:
    if not isinstance(to, str) or to not in LANGUAGES:
        raise InputError(f"There is no target {to!r}. {suggestion(str(to), LANGUAGES)}")
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path must be a file name, not a {type(path).__name__}.")
    files = LANGUAGES[to].exporter().files
    _check_options(to, files, options)
    ensemble = ensemble_of(model).prepared(LANGUAGES[to])
    check_writable(path)
    if options.get("rows") is not None:
        options = options | {"rows": _bench_rows(model, options["rows"])}
    return files(ensemble, Path(path), **options)


def _check_options(to: str, files: Callable[..., object], given: Iterable[str]) -> None:
    known = list(inspect.signature(files).parameters)[2:]
    for name in given:
        if name not in known:
            hint = f"Its options are {listed(known, 12)}." if known else "It takes none."
            raise InputError(f"The target {to!r} has no option {name!r}. {hint}")


def ensemble_of(estimator: Any) -> Ensemble:
    if not isinstance(estimator, CompositeClassifier):
        check_is_ours(estimator, "exported")
        model = estimator._model
        return Ensemble(estimator._saved_as, (model,), model.logit_scale)
    members = estimator._members
    for name, member in members.items():
        if member.has_steps:
            raise InputError(
                f"The member {name!r} is a Pipeline, whose steps cannot be exported. Give the "
                "machine a booleanizer instead."
            )
    return Ensemble(
        estimator._saved_as,
        tuple(member.machine._model for member in members.values()),
        1 / estimator._temperature,
        names=tuple(members),
        scales=tuple(member.scale for member in members.values()),
    )


def _bench_rows(estimator: ClauseEstimator, X: Any) -> BenchRows:
    if isinstance(X, str | Path):
        raise InputError("rows must be an X as for predict, not a file's name. Use read_table.")
    bits = estimator._bits(X)
    return BenchRows(bits, estimator._engine().class_sums(estimator._model.clauses, bits))
