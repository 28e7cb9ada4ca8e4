"""Finding what is shaped like a credential in a packed corpus, with each distinct file read once."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from curation.corpus.packed import FILES_TABLE, SNAPSHOTS_TABLE
from curation.logs.secrets import find_secrets, loose_pattern

# A private key shows only in the lines after its first.
_LINES_OF_A_SECRET = 5


def files_with_secrets(corpus: Path) -> dict[str, dict[str, str]]:
    """By repository and path: the kind of the first secret, its line, and a commit that has it."""
    found: dict[str, str] = {}
    with pq.ParquetFile(corpus / FILES_TABLE) as files:
        for group in range(files.num_row_groups):
            for blob, description in _secrets_in(files.read_row_group(group)):
                found.setdefault(blob, description)
    places: defaultdict[str, dict[str, str]] = defaultdict(dict)
    if found:
        with pq.ParquetFile(corpus / SNAPSHOTS_TABLE) as snapshots:
            table = snapshots.read()
        for row in table.filter(pc.is_in(table["blob"], pa.array(found))).to_pylist():
            places[row["repo"]].setdefault(row["path"], f"{found[row['blob']]}, at {row['base_commit'][:10]}")
    return places


def _secrets_in(files: Any) -> Iterator[tuple[str, str]]:
    """Arrow's engine finds the few lines that are worth the time of Python's."""
    suspects = files.filter(pc.match_substring_regex(files["text"], loose_pattern())).combine_chunks()
    if not len(suspects):
        return
    by_file = pc.split_pattern(suspects["text"].chunk(0), "\n")
    lines, owners, starts = by_file.flatten(), pc.list_parent_indices(by_file), by_file.offsets.to_pylist()
    for at in pc.indices_nonzero(pc.match_substring_regex(lines, loose_pattern())).to_pylist():
        owner = owners[at].as_py()
        if kind := _kind_in(
            "\n".join(lines[at : min(at + _LINES_OF_A_SECRET, starts[owner + 1])].to_pylist())
        ):
            yield suspects["blob"][owner].as_py(), f"{kind} near line {at - starts[owner] + 1}"


@cache
def _kind_in(text: str) -> str:
    return next((secret.kind for secret in find_secrets(text)), "")
