"""Writers of the formats that pandas cannot write without another library."""

import io
import math
import struct
import zipfile
from datetime import datetime
from xml.sax.saxutils import escape

_ODF = "urn:oasis:names:tc:opendocument:xmlns"


def zipped(parts):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, part in parts.items():
            archive.writestr(zipfile.ZipInfo(name), part, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def rewritten(content, change):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return zipped({name: change(archive.read(name)) for name in archive.namelist()})


def ods(rows):
    """From the XML of the rows."""
    spaces = " ".join(f'xmlns:{name}="{_ODF}:{name}:1.0"' for name in ("office", "table", "text"))
    body = f'<office:spreadsheet><table:table table:name="data">{rows}</table:table>'
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f"<office:document-content {spaces}><office:body>{body}"
            "</office:spreadsheet></office:body></office:document-content>",
        }
    )


def ods_rows(rows):
    def cell(value):
        if value is None:
            return "<table:table-cell/>"
        if isinstance(value, str):
            typed = '"string"'
        elif isinstance(value, bool):
            typed = f'"boolean" office:boolean-value="{str(value).lower()}"'
        elif isinstance(value, datetime):
            typed = f'"date" office:date-value="{value.isoformat()}"'
        else:
            typed = f'"float" office:value="{value}"'
        text = f"<text:p>{escape(str(value))}</text:p>"
        return f"<table:table-cell office:value-type={typed}>{text}</table:table-cell>"

    return "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)


def xpt(columns, formats=None):
    """SAS transport, from lists of numbers or of texts."""

    def cards(content):
        return content + b" " * (-len(content) % 80)

    def header(kind, digits="0" * 30):
        return cards(f"HEADER RECORD*******{kind:8}HEADER RECORD!!!!!!!{digits}".encode())

    def made(name, kind):
        stamp = "01JAN24:00:00:00"
        return f"SAS     {name:8}{kind:8}{'9.4':40}{stamp}{stamp:80}".encode()

    def ibm(value):
        if not value:
            return (b"." if value is None else b"\0") + bytes(7)
        power = math.frexp(value)[1] + 3 >> 2
        digits = round(abs(value) / 16.0**power * 2**56)
        return bytes([128 * (value < 0) + 64 + power]) + digits.to_bytes(7)

    described, stored = b"", []
    for name, values in columns.items():
        is_text = isinstance(values[0], str)
        width = max(map(len, values)) if is_text else 8
        stored.append([value.ljust(width).encode() if is_text else ibm(value) for value in values])
        texts = f"{name:48}{(formats or {}).get(name, ''):8}".encode()
        described += (struct.pack(">4h", 1 + is_text, 0, width, len(stored)) + texts).ljust(
            140, b"\0"
        )
    return b"".join(
        [
            header("LIBRARY") + made("SAS", "SASLIB"),
            header("MEMBER", "000000000000000001600000000140") + header("DSCRPTR"),
            made("DATA", "SASDATA") + header("NAMESTR", f"{len(columns):010}{'0' * 20}"),
            cards(described) + header("OBS"),
            cards(b"".join(b"".join(row) for row in zip(*stored, strict=True))),
        ]
    )
