"""A version as Parquet tables that `load_dataset` reads with no code of ours."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from curation.benchmark import Benchmark
from curation.core.parquet import write_parquet
from curation.release import mteb
from curation.release.hub.datasheet import canary_of
from curation.release.qrels import qrels_of
from curation.samples.frozen import Frozen
from curation.samples.sample import Sample, snapshot_refs


class _SampleRow(Struct, frozen=True):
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


class _LabelRow(Struct, frozen=True):
    """What the protocol and the slices need of a sample. A task's own columns must suit every version."""

    id: str
    task: str
    proven: bool
    audited: bool
    supporting_files: list[str]
    # The roles of the files that `fair` ranks for it.
    ranked_roles: list[str]
    # Those that answer it, if that is known.
    shortcuts: list[str] | None
    hard: bool
    canary: str


class _RoleRow(Struct, frozen=True):
    repo: str
    path: str
    role: str


def write_tables(frozen: Frozen, benchmark: Benchmark, root: Path) -> dict[str, str]:
    """Write every table but the packed corpus. Returns each config's file, by its path from `root`."""
    split_of = frozen.split_of
    tables: dict[str, Sequence[Struct]] = {}
    for task in sorted({sample.task.name for sample in frozen.samples}):
        tables[task] = [
            _sample_row(sample, split_of) for sample in frozen.samples if sample.task.name == task
        ]
    tables["labels"] = list(_label_rows(frozen, benchmark))
    tables["qrels"] = list(qrels_of(frozen.samples))
    snapshots = benchmark.corpus.snapshots(snapshot_refs(benchmark.samples))
    files = sorted({(snapshot.ref.repo, path) for snapshot in snapshots for path in snapshot.files})
    tables["roles"] = [
        _RoleRow(repo, path, benchmark.rules.roles_in(repo)(path).value) for repo, path in files
    ]
    # A model may have been trained on the other splits.
    tested = [each for each in benchmark.samples if not split_of or split_of.get(each.id) == "test"]
    for_mteb = mteb.CONFIGS if any(sample.gold_files for sample in tested) else ()
    names = [*(name for name, rows in tables.items() if rows), *for_mteb]
    configs = {name: f"tables/{name}/{frozen.version.name}.parquet" for name in names}
    for name in configs.keys() & tables.keys():
        write_parquet(root / configs[name], type(tables[name][0]), tables[name])
    if for_mteb:
        paths = {name: root / configs[name] for name in for_mteb}
        mteb.write_mteb(tested, benchmark.corpus, benchmark.rules, paths)
    return configs


def _label_rows(frozen: Frozen, benchmark: Benchmark) -> Iterator[_LabelRow]:
    unaudited = set(frozen.provenance.unaudited_ids or ())
    hard = set(benchmark.hard.ids)
    canary = canary_of(frozen)
    for sample in frozen.samples:
        yield _LabelRow(
            id=sample.id,
            task=sample.task.name,
            proven=sample.is_proven,
            audited=sample.id not in unaudited and not sample.is_spot_checked,
            supporting_files=sample.supporting_files,
            ranked_roles=[role.value for role in sample.task.gold_roles],
            shortcuts=benchmark.tags.get(sample.id),
            hard=sample.id in hard,
            canary=canary,
        )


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
