"""Other people's Parquet tables."""

from pathlib import Path

from curation.core.errors import DataError
from curation.core.files import note_input
from curation.core.jsonl import Json


def read_parquet(path: Path) -> list[Json]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    note_input(path)
    try:
        return list(pq.ParquetFile(path).read().to_pylist())
    except (pa.ArrowException, OSError) as error:
        raise DataError(f"cannot read the table: {str(error).splitlines()[0]}", path=path) from error
