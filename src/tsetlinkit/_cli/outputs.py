"""Refusing an output's name before the work starts."""

from argparse import Namespace
from pathlib import Path

from tsetlinkit._base.atomic import check_writable, is_replaceable
from tsetlinkit._base.errors import InputError
from tsetlinkit._base.signatures import Signature

_NOT_CSV = (
    *(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet", ".pq", ".feather", ".arrow"),
    *(".tsv", ".json", ".jsonl", ".gz", ".bz2", ".xz", ".zst", ".zip"),
)


def check_csv(arguments: Namespace, signature: Signature) -> None:
    if (output := arguments.output) in (None, "-"):
        return
    if (suffix := Path(output).suffix.lower()) in _NOT_CSV:
        raise InputError(f"-o {output} would be CSV under a {suffix} name. End the name in .csv.")
    check_file(arguments, "-o", output, signature)


def check_file(
    arguments: Namespace, flag: str, output: str | None, signature: Signature | None
) -> None:
    """That it can be saved, and replaces at most an earlier output of its kind.

    Without a signature, the writer itself looks at what the file holds.
    """
    if output is None:
        return
    if output == "-":  # which has the summary
        raise InputError(f"{flag} cannot write to standard output. Give a file name.")
    check_writable(output)
    for source in (vars(arguments).get(name) for name in ("model", "table", "rows")):
        is_there = isinstance(source, str) and Path(source).exists()
        if is_there and Path(output).is_file() and Path(output).samefile(str(source)):
            raise InputError(f"{flag} {output} would overwrite the input. Choose another name.")
    if signature and not arguments.overwrite and not is_replaceable(output, signature.pattern):
        raise InputError(
            f"{output} exists and is not {signature.kind} from tsetlinkit, so it is left alone. "
            f"Choose another name with {flag}, or give --overwrite."
        )
