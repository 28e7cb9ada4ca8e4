"""A version as Parquet tables that `load_dataset` reads with no code of ours."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path

from curation.release.qrels import Qrel, qrels_of
from curation.samples.frozen import Frozen
from curation.samples.sample import Sample


@dataclass(frozen=True)
class _SampleRow:
    """A row of a task's table."""

    id: str
    repo: str
    base_commit: str
    # The published query text, which is JSON, and the part of it that a person wrote or a tool printed.
    query: str
    text: str
    given_files: list[str]
    gold_files: list[str]
    hard_negative_files: list[str]
    date: str | None
    split: str | None
    # The whole frozen row.
    sample: str


@dataclass(frozen=True)
class _LabelRow:
    """How far a sample's gold can be trusted. A table of its own, since a task's columns must suit every version."""

    id: str
    task: str
    proven: bool
    audited: bool
    supporting_files: list[str]


_Row = _SampleRow | _LabelRow | Qrel


def write_tables(frozen: Frozen, root: Path) -> dict[str, str]:
    """Write a table for each task, `labels` and `qrels`. Returns each config's file, by its path from `root`."""
    split_of = {sample_id: split for split, ids in frozen.splits.items() for sample_id in ids}
    tables: dict[str, Sequence[_Row]] = {}
    for task in sorted({sample.task.name for sample in frozen.samples}):
        tables[task] = [
            _sample_row(sample, split_of) for sample in frozen.samples if sample.task.name == task
        ]
    unaudited = set(frozen.provenance.unaudited_ids or ())
    tables["labels"] = [
        _LabelRow(
            id=sample.id,
            task=sample.task.name,
            proven=sample.is_proven,
            audited=sample.id not in unaudited and not sample.is_spot_checked,
            supporting_files=sample.supporting_files,
        )
        for sample in frozen.samples
    ]
    tables["qrels"] = list(qrels_of(frozen.samples))
    configs = {}
    for config, rows in tables.items():
        if rows:
            configs[config] = f"tables/{config}/{frozen.version.name}.parquet"
            _write_parquet(root / configs[config], rows)
    return configs


def _sample_row(sample: Sample, split_of: Mapping[str, str]) -> _SampleRow:
    return _SampleRow(
        id=sample.id,
        repo=sample.repo,
        base_commit=sample.base_commit,
        query=sample.query.text,
        text=sample.query.prose,
        given_files=sample.query.given_files,
        gold_files=sample.gold_files,
        hard_negative_files=sample.hard_negatives,
        date=sample.date.date().isoformat() if sample.date else None,
        split=split_of.get(sample.id),
        sample=sample.line,
    )


def _write_parquet(path: Path, rows: Sequence[_Row]) -> None:
    """Write rows with the column types of their fields, so that these are the same for every version."""
    import datasets

    datasets.disable_progress_bars()
    text = datasets.Value("string")
    column_types: dict[object, object] = {
        str: text,
        str | None: text,
        list[str]: datasets.List(text),
        bool: datasets.Value("bool"),
        int: datasets.Value("int32"),
    }
    features = datasets.Features({field.name: column_types[field.type] for field in fields(rows[0])})
    path.parent.mkdir(parents=True, exist_ok=True)
    datasets.Dataset.from_list([asdict(row) for row in rows], features=features).to_parquet(path)
