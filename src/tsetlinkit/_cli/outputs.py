"""Refusing an output's name before the work starts."""

from pathlib import Path

from tsetlinkit._base.errors import InputError
from tsetlinkit._cli import files

_NOT_CSV = (
    *(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet", ".pq", ".feather", ".arrow"),
    *(".tsv", ".json", ".jsonl", ".gz", ".bz2", ".xz", ".zst", ".zip"),
)


def check_csv(output: str | None, *inputs: str) -> None:
    if output in (None, "-"):
        return
    if (suffix := Path(str(output)).suffix.lower()) in _NOT_CSV:
        raise InputError(f"-o {output} would be CSV under a {suffix} name. End the name in .csv.")
    files.check_output(output, *inputs)


def check_file(flag: str, output: str | None, *inputs: str) -> None:
    """For what cannot share standard output with the printed summary."""
    if output == "-":
        raise InputError(f"{flag} cannot write to standard output. Give a file name.")
    try:
        files.check_output(output, *inputs)
    except InputError as error:
        raise InputError(str(error).replace("-o", flag, 1)) from error
