"""The library call for each format with types. All but parquet are held in memory."""

import io
import json
import re
from typing import Any

import numpy as np
import pandas as pd

from tsetlinkit._base.errors import InputError
from tsetlinkit._tables.cells import as_text
from tsetlinkit._tables.decoding import decoded, find_encoding
from tsetlinkit._tables.limits import BLOCK_BYTES, BYTES_PER_CELL, check_fits_whole
from tsetlinkit._tables.options import Options
from tsetlinkit._tables.parquet import Stored, arrow, open_parquet
from tsetlinkit._tables.source import Source, damaged

# In an Arrow file, the unpacked size stands before the mark of each Zstandard or LZ4 frame.
_PACKED_BUFFER = re.compile(rb"\0\0\0(?:\x28\xb5\x2f\xfd|\x04\x22\x4d\x18)")
_NEXT_VALUE = re.compile(r"(?:[\s\ufeff]|```.*|//.*)*+(.)")
_SAS_TIME = re.compile(r"DATETIME|[BE]8601DT|(?P<D>DATE|YYMMDD|MMDDYY|DDMMYY|[BE]8601DA)")
_SAS_EPOCH = np.datetime64("1960-01-01")


def load(source: Source, file_format: str, options: Options, notes: list[str]) -> Stored:
    arrow().array(pd.array([], "period[D]"))  # until it meets one, it takes periods for integers
    if file_format == "parquet":
        return open_parquet(source)
    check_fits_whole((10 if file_format == "JSON" else 3) * source.size)
    with damaged(file_format):
        if file_format == "JSON":
            encoding = options.encoding or find_encoding(source, notes)
            table = _json("".join(decoded(source, encoding, BLOCK_BYTES)))
        else:
            with source.seekable() as file:
                table = _binary(file.read(), file_format, options.encoding)
        table.validate(full=True)
    return Stored(
        list(table.schema),
        table.num_rows,
        table.get_total_buffer_size(),
        lambda names, n_rows: (batch.columns for batch in table.select(names).to_batches(n_rows)),
        untyped={one.name for one in table.schema if (file_format, one.type) == ("JSON", "string")},
    )


def _binary(content: bytes, file_format: str, encoding: str | None) -> Any:
    if file_format in ("Feather", "Arrow stream"):
        ends = (match.start() for match in _PACKED_BUFFER.finditer(content))
        check_fits_whole(2 * sum(int.from_bytes(content[at - 5 : at], "little") for at in ends))
        opened = arrow("ipc").open_file if file_format == "Feather" else arrow("ipc").open_stream
        return opened(content).read_all()
    if file_format == "ORC":
        file = arrow("orc").ORCFile(arrow().BufferReader(content))
        check_fits_whole(BYTES_PER_CELL * file.nrows * len(file.schema))
        return file.read()
    if file_format == "Stata":
        frame = pd.read_stata(io.BytesIO(content), order_categoricals=False)
    elif file_format == "SAS":
        options = {"format": "sas7bdat", "encoding": encoding or "infer", "iterator": True}
        with pd.read_sas(io.BytesIO(content), **options) as reader:
            check_fits_whole(3 * reader.row_count * reader.row_length)
            frame = reader.read()
    else:
        frame = _sas_transport(content)
    return arrow().table({name: _array(column) for name, column in frame.items()})


def _sas_transport(content: bytes) -> pd.DataFrame:
    if content.count(b"HEADER RECORD*******MEMBER") > 1:
        raise InputError("this SAS transport file holds several tables. Write one to a file.")
    with pd.read_sas(io.BytesIO(content), format="xport", encoding=None, iterator=True) as reader:
        # pandas miscounts short rows, and reads 0 as the least number of the format.
        reader.nobs = -((reader.record_start - len(content.rstrip(b" "))) // reader.record_length)
        frame = reader.read().replace(2.0**-260, 0.0)
        for name, field in zip(reader.columns, reader.fields, strict=True):
            if field["ntype"] == "numeric" and (time := _SAS_TIME.match(field["nform"].decode())):
                seconds = frame[name] * (86400 if time["D"] else 1)
                frame[name] = (seconds * 1e6).round().to_numpy().astype("m8[us]") + _SAS_EPOCH
    return frame


def _json(text: str) -> Any:
    """A list of records, a record on each line, or an object for each column as pandas has it."""
    values, decoder, at = [], json.JSONDecoder(), 0
    try:
        while start := _NEXT_VALUE.match(text, at):
            value, at = decoder.raw_decode(text, start.start(1))
            values.append(value)
    except json.JSONDecodeError as error:
        raise InputError(f"line {error.lineno} is not valid JSON. Correct it.") from error
    records = values[0] if len(values) == 1 and isinstance(values[0], list) else values
    is_nested = values == records[:1] and any(type(one) is list for one in values[0].values())
    if is_nested or not all(isinstance(record, dict) for record in records):
        raise InputError("this JSON is not a list of records. Save just that list, as objects.")
    if values == records[:1] and all(type(one) is dict for one in values[0].values()):
        columns = pd.DataFrame(records[0], dtype=object).to_dict("list")
    else:
        names = {name: None for record in records for name in record}
        check_fits_whole(BYTES_PER_CELL * len(records) * len(names))
        columns = {name: [record.get(name) for record in records] for name in names}
    return arrow().table({name: _array(values) for name, values in columns.items()}).flatten()


def _array(values: Any) -> Any:
    """Mixed values become text, as in a CSV file."""
    try:
        return arrow().array(values, from_pandas=True)
    except (arrow().ArrowException, OverflowError, TypeError):
        return arrow().array([as_text(value) if value == value else "" for value in values])
