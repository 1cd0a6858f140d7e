"""Telling the format of a source from its content."""

import re

from tsetlinkit._base.errors import InputError
from tsetlinkit._tables.source import Source

# Where a mark could begin a CSV file, the pattern goes on to a byte that no text has.
_READ = {
    "workbook": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "parquet": rb"PAR1.{0,64}[\0-\x07\x15]",
    "Feather": rb"ARROW1\0",
    "Arrow stream": rb"\xff\xff\xff\xff..\0\0",
    "ORC": rb"ORC.{0,4096}[\0-\x07]",
    "Stata": rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\0",
    "SAS transport": rb"HEADER RECORD\*{7}LIBRARY",
    "SAS": rb"\0{12}\xc2\xea\x81\x60",
    "JSON": rb'(\xef\xbb\xbf|\xff\xfe)?([\s\0]|(```|//)[^\n]*)*+(\[[\s\0]*+)?\{[\s\0]*+"',
}
_SAVE = "Save the table as CSV or parquet"
_FRAME = "Load it with {}, and save the table as CSV or parquet".format
_QUERY = "Export a table or a query from it as CSV or parquet"
_UNPACK = "Unpack it, and give one table"
_REFUSED = {
    "an SPSS file": (rb"\$FL[23]@|.{40}ASCII SPSS PORT", _FRAME("pandas.read_spss")),
    "a SAS transport file of version 8": (rb"HEADER RECORD\*{7}LIBV8", _FRAME("pyreadstat")),
    "a Python pickle": (rb"\x80[\x02-\x05]", _FRAME("pandas.read_pickle, if you trust its maker")),
    "an HDF5 file": (rb"(.{512})?\x89HDF", _FRAME("pandas.read_hdf or h5py")),
    "a NumPy array": (rb"\x93NUMPY", _FRAME("numpy.load")),
    "an R data file": (rb"RD[AX][23]\n[AX]\n|X\n\0\0\0[\x02\x03]\0", _FRAME("R")),
    "a MATLAB file": (rb"MATLAB \d\.\d MAT", _FRAME("scipy.io.loadmat")),
    "a netCDF file": (rb"CDF[\x01\x02\x05]", _FRAME("xarray")),
    "an Avro file": (rb"Obj\x01", _FRAME("fastavro")),
    "an old Feather file": (rb"FEA1.{0,64}\0", _FRAME("pandas.read_feather")),
    "an SQLite database": (rb"SQLite format 3\0", _QUERY),
    "a DuckDB database": (rb".{8}DUCK.{1,7}\0", _QUERY),
    "an Access database": (rb"\0\x01\0\0Standard (Jet|ACE)", _QUERY),
    "a model or other safetensors file": (rb'.{4}\0{4}\{"', "Give the table in its place"),
    "a PDF document": (rb"%PDF-", "Ask for the table as CSV or xlsx"),
    "an image": (
        rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF.{4}WEBP",
        "Give a table",
    ),
    "a tar, 7z or RAR archive": (rb".{257}ustar *\0|7z\xbc\xaf|Rar!\x1a", _UNPACK),
    "a Zstandard or LZ4 file": (rb"\x28\xb5\x2f\xfd|\x04\x22\x4d\x18", _UNPACK),
}
# These are text, so they count only if no separator is given.
_REFUSED_TEXT = {
    "an ARFF file": (rb"(\s*+%[^\n]*+)*+\s*+(?i:@relation)\s", _FRAME("scipy.io.arff.loadarff")),
    "a libsvm file": (
        rb"(#[^\n]*+\n)*+(?!(\S++ \d\d?:[0-5]\d\s++)++\S*+ ?\S*+\Z)"
        rb"([-+.,\deE]++\s++)+(qid:\d+ +)?(\d++:[-+.\deE]++\s++)+(\Z|[-+#\d])",
        _FRAME("sklearn.datasets.load_svmlight_file"),
    ),
    "a Matrix Market file": (rb"%%MatrixMarket", _FRAME("scipy.io.mmread")),
    "an SQL dump": (rb"(\s|--[^\n]*)*+(CREATE TABLE|INSERT INTO|PRAGMA) ", "Load and export it"),
    "a Git LFS pointer": (rb"version https://git-lfs", "Fetch the file with git lfs pull"),
    "HTML or XML": (rb"(\xef\xbb\xbf)?\s*+<(?i:\?xml|!doctype|html|table)", _SAVE),
    "JSON without names": (rb"\s*+\[\s*+\[", "Write each row as an object with names"),
}


def format_of(source: Source, separator: str | None) -> str:
    """A key of _READ, or "text"."""
    if source.is_folder:
        return "parquet"
    if not (head := source.head(1 << 16)):
        raise InputError("it is empty.")
    for name, mark in _READ.items():
        if re.match(mark, head, re.DOTALL):
            return name
    for name, (mark, cure) in (_REFUSED | ({} if separator else _REFUSED_TEXT)).items():
        if re.match(mark, head, re.DOTALL):
            raise InputError(f"this is {name}, which is not read as a table. {cure}.")
    return "text"
