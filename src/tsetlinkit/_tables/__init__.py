"""Tables in files: reading them as people save them, and writing CSV."""

from tsetlinkit._tables.read import read_table
from tsetlinkit._tables.scan import scan_table

__all__ = ["read_table", "scan_table"]
