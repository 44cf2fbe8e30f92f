"""Statistics packages' formats that are not read, so that a refusal can name them."""

import re
from dataclasses import dataclass

from foldwise.errors import InputError

START = 512  # bytes that hold any of the signatures


@dataclass(frozen=True)
class _Format:
    name: str
    signature: bytes
    conversion: str


_FORMATS = (
    _Format(
        "an SPSS file",
        rb"\$FL[23]|.{0,500}SPSS PORT FILE",
        "In SPSS, save it as CSV or Stata; or in R, run write.csv(haven::read_spss(FILE), NEW, row.names = FALSE)",
    ),
    _Format(
        "a SAS file",
        rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB",
        "In SAS, export it as CSV; or in Python, run pandas.read_sas(FILE, encoding='infer').to_parquet(NEW)",
    ),
    _Format(
        "an R workspace (RData)",
        rb"RD[ABX][23]\r?\n[ABX]\r?\n",
        "In R, run write.csv(get(load(FILE)[1]), NEW, row.names = FALSE)",
    ),
    _Format(
        "an R object (RDS)",
        rb"X\n\0\0\0[\2\3]|B\n[\2\3]\0\0\0|A\r?\n[23]\r?\n\d{6}\r?\n\d{6}\r?\n",
        "In R, run write.csv(readRDS(FILE), NEW, row.names = FALSE)",
    ),
)


def refuse_foreign(start: bytes) -> None:
    for format in _FORMATS:
        if re.match(format.signature, start, re.DOTALL):
            raise InputError(f"This is {format.name}, which foldwise does not read. {format.conversion}.")
