"""A parquet file, or a folder of them, in batches."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from tsetlinkit._base.errors import InputError
from tsetlinkit._tables.source import Source, damaged
from tsetlinkit._tables.stored import Stored, arrow

_NO_DATA = re.compile(r"(^|/)[._][^/=]*(/|$)")
_KEY = re.compile(r"([^/=]+)=(?:__HIVE_DEFAULT_PARTITION__)?([^/]*)/")


def open_parquet(source: Source) -> Stored:
    parts = _parts(source.path) if source.is_folder else [_Part(source, {})]
    schema, schemas = parts[0].schema, [part.schema for part in parts]
    try:
        if any(other != schema for other in schemas):
            schema = arrow().unify_schemas(schemas, promote_options="permissive")
    except (arrow().ArrowException, ValueError) as error:
        raise InputError(f"its files differ in types ({error!s:.200}). Make them agree.") from error
    keys = [*{key: None for part in parts for key in part.keys if key not in schema.names}]
    return Stored(
        [*schema, *(arrow().field(key, "string") for key in keys)],
        sum(part.n_rows for part in parts),
        sum(part.n_bytes for part in parts),
        lambda names, n_rows: (batch for part in parts for batch in part.batches(names, n_rows)),
        untyped=keys,
    )


def _parts(folder: Path) -> list["_Part"]:
    """In the order of their numbers. A folder named key=value gives its files that column."""
    if any((folder / name).exists() for name in ("_delta_log", ".hoodie")):
        raise InputError(
            "this is a Delta or Hudi table, whose files also hold deleted rows. "
            "Load it with its own library, and save it as parquet."
        )
    names = [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]
    parts = []
    for name in sorted(names, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(20), name)):
        if _NO_DATA.search(name):
            continue
        if (source := Source(folder / name)).head(4) != b"PAR1":
            raise InputError(
                f"this is a folder, and {name!r} in it is no parquet file. "
                "Give one table, or a folder of parquet files only."
            )
        parts.append(_Part(source, {key: unquote(text) for key, text in _KEY.findall(name)}))
    if not parts:
        raise InputError("this is a folder without parquet files. Give a table.")
    return parts


class _Part:
    def __init__(self, source: Source, keys: dict[str, str]) -> None:
        self._source, self.keys = source, keys
        with self._opened() as file:
            self.schema, metadata = file.schema_arrow, file.metadata
            self._names = set(self.schema.names)
            groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
            self.n_rows: int = sum(group.num_rows for group in groups)
            self.n_bytes: int = sum(group.total_byte_size for group in groups)
            self._coded = _coded_columns(file, groups, self.schema)

    def batches(self, names: Sequence[str], n_rows: int) -> Iterator[list[Any]]:
        own, n_left = [name for name in names if name in self._names], self.n_rows
        with self._opened(read_dictionary=self._coded) as file:
            for batch in file.iter_batches(n_rows, columns=own, use_threads=False):
                self._source.check_unchanged()
                batch.validate(full=True)
                if (n_left := n_left - batch.num_rows) < 0:
                    break
                yield [
                    batch.column(name)
                    if name in self._names
                    else arrow().repeat(self.keys.get(name), batch.num_rows)
                    for name in names
                ]
            if n_left:
                raise ValueError("another number of rows than the file declares")

    @contextmanager
    def _opened(self, **options: Any) -> Iterator[Any]:
        options |= {"coerce_int96_timestamp_unit": "us"}  # nanoseconds end in 2262
        # Without a buffer, pyarrow reads a column's whole share of a row group at once.
        options |= {"buffer_size": 1 << 16, "pre_buffer": False}
        with self._source.seekable() as content, damaged("parquet"):
            yield arrow("parquet").ParquetFile(content, **options)


def _coded_columns(file: Any, groups: Sequence[Any], schema: Any) -> list[str]:
    """Text that is stored as codes stays so: a few bytes can stand for many long texts."""
    names = {field.name for field in schema if str(field.type).endswith(("string", "binary"))}
    texts = sorted(names)
    leaves = [at for at in range(len(file.schema)) if file.schema.column(at).path in names]
    for at, group in enumerate(groups if names else ()):
        if group.num_rows <= 0:
            continue
        # On a damaged description, `group.column` aborts the process, but reading a row raises.
        next(file.iter_batches(1, row_groups=[at], columns=texts, use_threads=False), None)
        for chunk in map(group.column, leaves):
            is_small = chunk.total_uncompressed_size <= (1 << 24) + 3 * group.num_rows
            if not is_small or not chunk.has_dictionary_page or "DELTA" in str(chunk.encodings):
                names.discard(chunk.path_in_schema)
    return sorted(names)
