"""Recognise formats that gradfit does not read, so that the error can name them."""

import re

from .errors import ReadError

SIGNATURE_BYTES = 64
_EXPORT = "export it as CSV or Parquet"
_DECOMPRESS = "decompress it, or compress it with gzip"
_UNSUPPORTED_FORMATS = (
    (rb"<stata_dta>|[\x66-\x73][\x00-\x02]\x01[\x00-\x08]", "a Stata file", f"{_EXPORT} (export delimited)"),
    (rb"\$FL[23]@\(#\)", "an SPSS file", f"{_EXPORT} (SAVE TRANSLATE)"),
    (rb".{40}ASCII SPSS PORT FILE", "an SPSS portable file", _EXPORT),
    (rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}", "a SAS file", _EXPORT),
    (rb"RD[ABX][23]\n|X\n\x00\x00\x00", "an R data file", _EXPORT),
    (rb"ARROW1\x00|FEA1\x00", "an Arrow IPC (Feather) file", _EXPORT),
    (rb"\x89HDF|CDF[\x01\x02]", "an HDF5 or NetCDF file", _EXPORT),
    (rb"MATLAB \d\.\d MAT-file", "a MATLAB file", _EXPORT),
    (rb"\x93NUMPY", "a NumPy file", _EXPORT),
    (rb"\x80[\x04\x05]\x95", "a Python pickle", _EXPORT),
    (rb"SQLite format 3\x00|.{8}DUCK[\x00-\x7f]\x00", "a database", "export a table as CSV or Parquet"),
    (rb"%PDF-", "a PDF document", "save the table as CSV"),
    (rb"(?i:\s*<(?:\?xml |!doctype |html|table[ >]))", "HTML or XML", "save the table as CSV or xlsx"),
    (rb'\s*\[\s*\{\s*"|\s*\{\s*\n\s*"', "a JSON document", "write it as JSON Lines, one object a line"),
    (rb"BZh[1-9]1AY&SY", "a bzip2 file", _DECOMPRESS),
    (rb"\xfd7zXZ\x00", "an xz file", _DECOMPRESS),
    (rb"\x28\xb5\x2f\xfd", "a Zstandard file", _DECOMPRESS),
)


def check_signature(head: bytes) -> None:
    """Raise if `head`, a file's first bytes after any gzip layer, starts an unsupported format."""
    for pattern, name, remedy in _UNSUPPORTED_FORMATS:
        if re.match(pattern, head[:SIGNATURE_BYTES], re.DOTALL):
            raise ReadError(f"this is {name}, which gradfit does not read; {remedy}")
