"""Parquet."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from howsure.data.cells import column_text
from howsure.data.limits import check_bytes, check_shape
from howsure.data.reading import unless_damaged

_DAMAGED = "It is damaged, or is not Parquet. Export it again."
_ROWS_AT_A_TIME = 1024


def read(path: Path, expect: Sequence[str]) -> pd.DataFrame:
    with path.open("rb") as stream, unless_damaged(_DAMAGED):
        file = pq.ParquetFile(stream)
        about = file.metadata
        check_shape(about.num_rows, about.num_columns)
        check_bytes(sum(about.row_group(i).total_byte_size for i in range(file.num_row_groups)))
        # The file's own sizes count a repeated value once.
        batches, size = [], 0
        for batch in file.iter_batches(_ROWS_AT_A_TIME):
            batches.append(batch)
            check_bytes(size := size + sum(map(_own_bytes, batch.columns)))
        table = pa.Table.from_batches(batches, file.schema_arrow).combine_chunks()
        table.validate(full=True)
        return table.to_pandas(integer_object_nulls=True)


def _own_bytes(column: pa.Array) -> int:
    """Batches share their dictionary."""
    return column.indices.nbytes if isinstance(column, pa.DictionaryArray) else column.nbytes


def write(frame: pd.DataFrame, path: Path) -> None:
    with path.open("wb") as stream:
        pq.write_table(pa.table({name: _array(column) for name, column in frame.items()}), stream)


def _array(column: pd.Series) -> pa.Array:
    """A Parquet column has one type, so a mixed one is stored as text."""
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, UnicodeEncodeError, OverflowError):
        return column_text(column)
