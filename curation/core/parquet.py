"""Parquet tables, for and from other people."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from curation.core.errors import DataError
from curation.core.files import atomic_writer, note_input
from curation.core.jsonl import Json

_ROWS_PER_GROUP = 2_000


def read_parquet(path: Path) -> list[Json]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    note_input(path)
    try:
        return list(pq.ParquetFile(path).read().to_pylist())
    except (pa.ArrowException, OSError) as error:
        raise DataError(f"cannot read the table: {str(error).splitlines()[0]}", path=path) from error


def write_parquet(path: Path, row_type: type[Any], rows: Iterable[Any]) -> None:
    """Writes msgspec's structs, with the column types of their fields. They need not all be in memory.

    The file has no metadata of `datasets`, since its version 3 cannot read that of version 4.
    """
    import pyarrow as pa
    import pyarrow.parquet as pq

    text = pa.string()
    types: dict[object, Any] = {
        str: text,
        str | None: text,
        list[str]: pa.list_(text),
        list[str] | None: pa.list_(text),
        bool: pa.bool_(),
        int: pa.int32(),
    }
    schema = pa.schema([(field.encode_name, types[field.type]) for field in msgspec.structs.fields(row_type)])
    remaining = iter(rows)
    with atomic_writer(path) as stream, pq.ParquetWriter(stream, schema, compression="zstd") as writer:
        while batch := list(islice(remaining, _ROWS_PER_GROUP)):
            writer.write_table(pa.Table.from_pylist(msgspec.to_builtins(batch), schema))
