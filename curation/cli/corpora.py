"""Building corpora."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from curation.cli import options as opt
from curation.cli.output import is_piped, print_json, print_table
from curation.core.errors import DataError, UsageError, some


class Form(StrEnum):
    chunks = "chunks"
    packed = "packed"


def build_corpus(
    samples: opt.OptionalFiles = None,
    derived: opt.Derived = None,
    out: Annotated[Path, Option(help="The corpus folder.")] = Path("data/corpus/v0"),
    form: Annotated[
        Form, Option("--format", help="The published layout, or two Parquet tables.")
    ] = Form.chunks,
    profile: Annotated[str, Option(help="published or syntax.")] = "published",
    repos_dir: opt.ReposDir = None,
    remote_base: opt.RemoteBase = None,
    repo: Annotated[list[str] | None, Option(help="Only this repository; repeats.")] = None,
    keep_list: opt.KeepList = None,
    no_keep_list: opt.NoKeepList = False,
    limit_samples: opt.LimitSamples = None,
    limit_pairs: Annotated[int | None, Option(min=1, help="Only the first N snapshots.")] = None,
    max_file_bytes: Annotated[int | None, Option(min=1, help="Leave out larger files.")] = None,
    max_chunk_chars: Annotated[int | None, Option(min=1, help="The longest chunk.")] = None,
    max_files_per_commit: Annotated[int | None, Option(min=1, help="The most files of a snapshot.")] = None,
    jobs: opt.Jobs = None,
    scheduler: opt.Scheduler = None,
    as_json: opt.AsJson = False,
) -> None:
    """Write each sample's repository, at its base commit, as chunks.

    Example: arb build-corpus --derived benchmark/v1 --out work/corpus
    """
    from curation.corpus.build import write_corpus
    from curation.corpus.from_git import GitCorpus
    from curation.corpus.manifest import CORPUS_MANIFEST, ref_of
    from curation.corpus.profile import profile_named
    from curation.repos.finder import RepoFinder
    from curation.samples.sample import snapshot_refs
    from curation.workspace.version import version_of

    opt.refuse_frozen(out)
    places, keep_list = opt.sample_places(samples, derived), None if no_keep_list else keep_list
    chosen = [s for s in opt.chosen_samples(places, keep_list, limit_samples) if not repo or s.repo in repo]
    if not chosen:
        raise UsageError(f"no sample is about {some(repo or ())}")
    wanted = set(sorted(snapshot_refs(chosen))[:limit_pairs])
    refs = [ref for ref in snapshot_refs(chosen) if ref in wanted]
    limits = {
        "max_file_bytes": max_file_bytes,
        "max_chunk_chars": max_chunk_chars,
        "max_files": max_files_per_commit,
    }
    rules = profile_named(profile, source=None, **limits)
    corpus = GitCorpus(
        RepoFinder.configured(repos_dir, remote_base).for_version(version_of(places[0])), rules
    )
    with opt.workers(jobs, scheduler) as workers:
        rows = write_corpus(
            corpus, refs, out, packed_as=rules if form is Form.packed else None, workers=workers
        )
    built, missing = (
        [row for row in rows if row["status"] == "ok"],
        [row for row in rows if row["status"] != "ok"],
    )
    if as_json or is_piped():
        totals = {
            "pairs": len(rows),
            "keep_list": keep_list,
            "chunks": sum(row["chunk_count"] for row in built),
        }
        print_json(totals | {"manifest": out / CORPUS_MANIFEST, "outputs": rows, "missing": missing})
    else:
        cells = [
            (r["repo"], r["base_commit"][:12], r["status"], r.get("file_count"), r["chunk_count"])
            for r in rows
        ]
        print_table(("Repository", "Commit", "Status", "Files", "Chunks"), cells, str(out / CORPUS_MANIFEST))
    if missing:
        raise DataError(
            f"missing commits: {some(map(ref_of, missing))}", fix="Fetch them, or set --remote-base."
        )
