"""A version as Parquet tables that `load_dataset` reads with no code of ours."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from curation.core.jsonl import Json
from curation.samples.frozen import Frozen
from curation.samples.sample import Sample

GOLD_GRADE = 2
HARD_NEGATIVE_GRADE = 1


def judgements(sample: Sample) -> dict[str, int]:
    return dict.fromkeys(sample.hard_negatives, HARD_NEGATIVE_GRADE) | dict.fromkeys(
        sample.gold_files, GOLD_GRADE
    )


def write_tables(frozen: Frozen, root: Path) -> dict[str, str]:
    """Each config's file, by its path from `root`."""
    import datasets

    datasets.disable_progress_bars()
    text, paths = datasets.Value("string"), datasets.List(datasets.Value("string"))
    place = dict.fromkeys(("repo", "base_commit"), text)
    sample_features = {"id": text, **place, "query": text, "text": text}
    sample_features |= dict.fromkeys(("given_files", "gold_files", "hard_negative_files"), paths)
    sample_features |= dict.fromkeys(("date", "split", "sample"), text)
    tables = {
        task: (list(_sample_rows(frozen, task)), sample_features)
        for task in sorted({s.task.name for s in frozen.samples})
    }
    tables["qrels"] = (
        _qrels(frozen.samples),
        {"query_id": text, **place, "path": text, "relevance": datasets.Value("int32")},
    )
    configs = {
        config: f"tables/{config}/{frozen.version.name}.parquet"
        for config, (rows, _) in tables.items()
        if rows
    }
    for config, name in configs.items():
        rows, features = tables[config]
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        datasets.Dataset.from_list(rows, features=datasets.Features(features)).to_parquet(root / name)
    return configs


def _sample_rows(frozen: Frozen, task: str) -> Iterator[Json]:
    sides = {id_: side for side, ids in frozen.splits.items() for id_ in ids}
    for sample in (sample for sample in frozen.samples if sample.task.name == task):
        yield {
            "id": sample.id,
            "repo": sample.repo,
            "base_commit": sample.base_commit,
            "query": sample.query.text,
            "text": sample.query.prose,
            "given_files": sample.query.given_files,
            "gold_files": sample.gold_files,
            "hard_negative_files": sample.hard_negatives,
            "date": sample.date and sample.date.date().isoformat(),
            "split": sides.get(sample.id),
            "sample": sample.line,
        }


def _qrels(samples: Sequence[Sample]) -> list[Json]:
    return [
        {
            "query_id": sample.id,
            "repo": sample.repo,
            "base_commit": sample.base_commit,
            "path": path,
            "relevance": grade,
        }
        for sample in samples
        for path, grade in judgements(sample).items()
    ]
