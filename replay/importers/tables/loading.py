"""Load one table file, and find out from its columns which table it is."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from replay.errors import InputError
from replay.importers import delimited
from replay.importers.delimited import plain_name
from replay.importers.files import InputFile

_PARQUET_MAGIC = b"PAR1"
# The columns that tell each table, in the order in which they are tried.
_TELLING_COLUMNS = (
    ("warp_traces", {"warp", "pc"}),
    ("pc_values", {"metric", "pc", "value"}),
    ("unit_values", {"metric", "instance", "value"}),
    ("counters", {"metric", "value"}),
    ("text_values", {"metric", "text"}),
    ("instructions", {"pc", "sass"}),
    ("instructions", {"pc", "opcode"}),
    ("import_notes", {"source", "line", "note"}),
    ("kernels", {"kernelid", "name"}),
    ("kernels", {"name", "gridx"}),
    ("kernels", {"name", "blockx"}),
    ("kernels", {"name", "arch"}),
)
# The store's own results and events share columns with its inputs, and are not inputs.
_DERIVED_COLUMNS = {"startcycle", "pipecycles", "warpcycles"}
_IRREGULAR_LINE = re.compile(r'^[\s,;|"]*(#|$)', re.MULTILINE)


@dataclass
class LoadedTable:
    file: InputFile
    rows: pa.Table
    lines: Any = field(default=None, repr=False)  # of each row; None in Parquet
    header_line: int | None = None

    def error(self, message: str, row: int | None = None) -> InputError:
        if row is None:
            return InputError(message, line=self.header_line, source=self.file.name)
        if self.lines is None:
            return InputError(f"Row {row + 1}: {message}", source=self.file.name)
        return InputError(message, line=int(self.lines[row]), source=self.file.name)


def table_in(file: InputFile) -> str | None:
    """The name of the table that the file holds, if any."""
    if file.head.startswith(_PARQUET_MAGIC):
        return _table_with(set(map(plain_name, _parquet(file).schema_arrow.names)))
    header = delimited.find_header(file.head_text, _table_with)
    return header and _table_with(set(map(plain_name, header.names)))


def load(file: InputFile) -> LoadedTable:
    """A CSV file's columns come as text."""
    if file.head.startswith(_PARQUET_MAGIC):
        try:
            return LoadedTable(file, _parquet(file).read())
        except (OSError, pa.ArrowException) as error:
            raise _damaged(file, error) from error
    text = file.read_text()
    header = delimited.find_header(text, _table_with)
    assert header is not None
    with file.named_in_errors():
        rows, lines = _regular_csv(text, header) or _any_csv(text, header)
    return LoadedTable(file, rows.rename_columns(header.names), lines, header.line)


def _table_with(names: set[str]) -> str | None:
    if names & _DERIVED_COLUMNS:
        return None
    return next((table for table, telling in _TELLING_COLUMNS if telling <= names), None)


def _parquet(file: InputFile) -> pq.ParquetFile:
    try:
        return pq.ParquetFile(pa.BufferReader(file.read_bytes()))
    except (OSError, pa.ArrowException) as error:
        raise _damaged(file, error) from error


def _damaged(file: InputFile, error: Exception) -> InputError:
    return InputError(f"The Parquet file is cut short or damaged ({error}). Write it again.", source=file.name)


def _regular_csv(text: str, header: delimited.Header) -> tuple[pa.Table, Any] | None:
    """The fast way, for a file with one row on every line."""
    body = delimited.body_below(text, header).rstrip("\n")
    if _IRREGULAR_LINE.search(body) or header.names[-1] in body or f'{header.separator} "' in body:
        return None
    names = [str(index) for index in range(len(header.names))]
    try:
        rows = pyarrow.csv.read_csv(
            pa.BufferReader(body.encode() + b"\n"),
            pyarrow.csv.ReadOptions(column_names=names),
            pyarrow.csv.ParseOptions(delimiter=header.separator),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    return (rows, header.line + 1 + np.arange(len(rows))) if len(rows) == body.count("\n") + 1 else None


def _any_csv(text: str, header: delimited.Header) -> tuple[pa.Table, Any]:
    lines, rows = [], []
    for line, cells in delimited.whole_rows_below(text, header):
        lines.append(line)
        rows.append(cells)
    columns = [pa.array([row[index] for row in rows], pa.string()) for index in range(len(header.names))]
    return pa.table(columns, names=[str(index) for index in range(len(columns))]), np.array(lines)
