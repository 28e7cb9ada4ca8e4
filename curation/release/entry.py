"""An entry for the original's community page: a retriever's rankings and figures, and how they came about."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from msgspec import Struct

from curation import __version__
from curation.benchmark import Benchmark
from curation.core.errors import UsageError
from curation.core.files import atomic_folder, sha256_file, write_file
from curation.core.jsonl import write_json, write_jsonl
from curation.core.progress import notice
from curation.core.records import stored_format, to_json
from curation.core.resources import resource
from curation.core.table import Table
from curation.corpus.opening import corpus_for
from curation.corpus.profile import profile_named
from curation.opening import open_samples
from curation.release.hub.download import DatasetRevision, download_each
from curation.release.hub.original import DATASET, POSITIVE
from curation.reports import markdown
from curation.repos.finder import RepoFinder
from curation.retrieval.retrievers import hybrid
from curation.retrieval.retrievers.tool import Tool
from curation.scoring.metrics import TOKEN_BUDGETS, TOP_FILES
from curation.scoring.records import SampleResult
from curation.scoring.rules import PUBLISHED
from curation.scoring.run import FAILED, Run, by_task, means
from curation.scoring.system import System
from curation.workspace.guard import refuse_frozen
from curation.workspace.version import Version

METRICS = ("Recall@5", "Recall@20", "MRR", *(f"BCY@{budget}" for budget in TOKEN_BUDGETS))
_RANKINGS = "rankings.jsonl"
_PUBLISHED_BASELINES = ("corpus", "repomap", "grep")
_NO_HISTORY = "It had no history, and was not told the task."


@stored_format("entry")
class Entry(Struct, frozen=True, kw_only=True):
    """entry.json."""

    schema_version: Literal[1]
    name: str
    retriever: str
    arb_version: str
    dataset: str
    # The dataset's commit.
    revision: str
    # The SHA-256 of each subset's bundle.
    bundles: dict[str, str]
    tuning: str
    source_access: str
    query_rendering: str
    cost: str
    # The samples that the retriever failed on. They score zero.
    failed: list[str]
    # By half (all, dev or test), then by task or `overall`: `samples` and each metric.
    figures: dict[str, dict[str, dict[str, float]]]
    rankings_sha256: str


def make_entry(
    system: System,
    tuned_on: str,
    revision: str | None,
    data: Path,
    out: Path,
    finder: RepoFinder,
    *,
    resume: bool,
) -> Entry:
    """Downloads the original's subsets into `data`, and writes the folder `out`."""
    tuning = tuned_on or _tuning_of(system)
    refuse_frozen(out)
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise UsageError("this is not an empty folder", path=out, fix="Name a new one with --out.")
    dataset = DatasetRevision.open(DATASET, revision, None)
    versions = [Version.at(data, release.id) for release in POSITIVE]
    downloads, failures = download_each(versions, dataset, packed=False, force=False, unpack=True)
    for error in failures.values():
        raise error
    [run] = _opened(versions, finder).run([replace(system, depth=None, is_ordinary=True)], resume=resume)
    run.require_an_answer()
    with atomic_folder(out) as folder:
        write_jsonl(folder / _RANKINGS, map(_ranking_of, run.details))
        entry = Entry(
            schema_version=1,
            name=run.label,
            retriever=system.spec,
            arb_version=__version__,
            dataset=DATASET,
            revision=dataset.state.commit,
            bundles={each.version: each.sha256 for each in downloads},
            tuning=tuning,
            source_access=_access_of(system),
            query_rendering=_rendering_of(system),
            cost=_cost_of(run),
            failed=[row["sample_id"] for row in run.with_status(FAILED)],
            figures=figures_of(run.details),
            rankings_sha256=sha256_file(folder / _RANKINGS),
        )
        _write(entry, run, folder)
    return entry


def half_of(sample_id: str) -> str:
    return "test" if hashlib.sha256(sample_id.encode()).digest()[0] % 2 else "dev"


def figures_of(details: Sequence[SampleResult]) -> dict[str, dict[str, dict[str, float]]]:
    halves = {"all": list(details)}
    for row in sorted(details, key=lambda row: half_of(row["sample_id"])):
        halves.setdefault(half_of(row["sample_id"]), []).append(row)
    return {
        half: {task: _means(rows) for task, rows in by_task(its_rows).items()}
        for half, its_rows in halves.items()
    }


def tables_of(entry: Entry) -> list[Table]:
    return [
        Table(
            "All samples" if half == "all" else f"The {half} half",
            ["Task", "Samples", *METRICS],
            [[task, int(own["samples"]), *map(own.get, METRICS)] for task, own in figures.items()],
        )
        for half, figures in entry.figures.items()
    ]


def _means(rows: Sequence[SampleResult]) -> dict[str, float]:
    every = means(rows)
    return {name: every[name] for name in ("samples", *METRICS)}


def _opened(versions: Sequence[Version], finder: RepoFinder) -> Benchmark:
    benchmark = open_samples([each.benchmark for each in versions], versions[0].root, finder, offline=True)
    expected = sum(release.samples or 0 for release in POSITIVE)
    if len(benchmark) != expected:
        notice(f"These subsets have {len(benchmark)} samples, where accepted entries have {expected}.")
    corpus = corpus_for(versions, profile_named(PUBLISHED), finder, offline=True)
    return replace(benchmark, protocol=PUBLISHED, corpus=corpus)


def _ranking_of(row: SampleResult) -> dict[str, object]:
    return {"sample_id": row["sample_id"], "status": row["status"], "ranked_files": row["top_files"]}


def _tuning_of(system: System) -> str:
    if system.spec.strip() == "hybrid":
        return hybrid.tuning()
    if system.retriever.mode == "repomap" and "(" not in system.spec:
        return "Nothing was tuned. The published RepoMap is told the task, and this one lacks that bias."
    if system.retriever.mode in _PUBLISHED_BASELINES and "(" not in system.spec:
        return "Nothing was tuned: it has the constants of the published baseline."
    raise UsageError(
        "an entry says what was tuned on what, which arb cannot know of this retriever",
        fix='Say it with --tuned-on, such as --tuned-on "k was chosen on the dev half".',
    )


def _access_of(system: System) -> str:
    if system.retriever.is_cacheable or system.retriever.mode == "embedding":
        return f"The released corpus and the query alone, which is the ordinary condition. {_NO_HISTORY}"
    if system.retriever.resume_key:
        return f"A checkout of depth one at the base commit, and the query. {_NO_HISTORY}"
    return f"The released corpus and the query, and at most a checkout of depth one. {_NO_HISTORY}"


def _rendering_of(system: System) -> str:
    retriever = system.retriever
    published = "The published text, which is the query's JSON with sorted keys"
    if isinstance(retriever, Tool):
        form = retriever.definition.query
        return f"The values of the query's fields as {form.form}, cut to {form.max_chars} characters."
    if retriever.mode == "hybrid":
        return "The values of the query's fields. It tells the kind of question from their names."
    if retriever.mode == "embedding":
        return f"{published}, with these prompts: {retriever.describe()['prompts']}."
    if retriever.mode in _PUBLISHED_BASELINES:
        return f"{published}."
    return f"{published}, and the fields one by one, as the retriever chose."


def _cost_of(run: Run) -> str:
    costs = [row.get("cost", {}) for row in run.details]
    seconds = sum(cost.get(name, 0) for cost in costs for name in ("latency_seconds", "index_seconds"))
    return (
        f"{seconds:,.1f} seconds for all samples, asked one at a time, with whatever earlier runs had parsed or "
        f"embedded. The median answer took {run.cost['latency_median_seconds']:g} seconds."
    )


def _write(entry: Entry, run: Run, folder: Path) -> None:
    write_json(folder / "entry.json", to_json(entry))
    details = [row | {"top_files": row["top_files"][:TOP_FILES]} for row in run.details]
    replace(run, details=details).write(folder / "entry_summary.json")
    write_file(folder / "rescore.py", resource("release", "rescore.py.txt").read_bytes())
    sums = "".join(f"{sha256_file(path)}  {path.name}\n" for path in sorted(folder.iterdir()))
    write_file(folder / "SHA256SUMS", sums)
    texts = {key: markdown.plain(value) for key, value in to_json(entry).items() if isinstance(value, str)}
    tables = "\n".join(map(markdown.section, tables_of(entry)))
    page = resource("release", "entry.md").read_text(encoding="utf-8")
    write_file(folder / "README.md", page.format(**texts, tables=tables, failed=len(entry.failed)))
