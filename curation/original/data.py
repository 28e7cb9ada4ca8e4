"""The original's commands for its releases and corpora."""

from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated, TypeVar

from typer import Option

from curation.cli import options as opt
from curation.cli.output import is_piped, print_fields, print_json, print_table
from curation.core.errors import DataError, UsageError, some
from curation.core.files import note_input
from curation.workspace.guard import check_outputs, refuse_frozen
from curation.workspace.version import Version

Choice = TypeVar("Choice", bound=opt.SampleNames)
_SHORT_COMMIT = 12


class Form(StrEnum):
    chunks = "chunks"
    packed = "packed"


def with_usual_samples(choice: Choice, folder: Path = Path("data/derived")) -> Choice:
    """Where no samples are named, takes those in the original's usual folder."""
    return replace(choice, derived=choice.derived or str(folder)) if folder.is_dir() else choice


def releases(as_json: opt.AsJson = False) -> None:
    """List the releases that the original project publishes.

    Example: arb releases
    """
    from curation.core.records import to_json
    from curation.release.hub.original import AUXILIARY, CURRENT, DATASET

    if as_json:
        print_json(to_json({"dataset_repo": DATASET, "current": CURRENT, "auxiliary": AUXILIARY}))
        return
    rows = [(release.id, release.samples, release.description) for release in (*CURRENT, *AUXILIARY)]
    note = f"`arb download-benchmark --all` gets the first {len(CURRENT)}. The others use their corpora."
    print_table(("Release", "Samples", ""), rows, DATASET, note)


def build_corpus(
    choice: opt.SampleChoice,
    workspace: opt.ClusterWorkspace,
    out: Annotated[Path, Option(help="The corpus folder.")] = Path("data/corpus/v0"),
    form: Annotated[
        Form, Option("--format", help="The published layout, or two Parquet tables.")
    ] = Form.chunks,
    profile: Annotated[str, Option(help="published or syntax.")] = "published",
    limit_pairs: Annotated[int | None, Option(min=1, help="Only the first N snapshots.")] = None,
    max_file_bytes: Annotated[int | None, Option(min=1, help="Leave out larger files.")] = None,
    max_chunk_chars: Annotated[int | None, Option(min=1, help="The longest chunk.")] = None,
    max_files_per_commit: Annotated[int | None, Option(min=1, help="The most files of a snapshot.")] = None,
    as_json: opt.AsJson = False,
) -> None:
    """Write each sample's repository, at its base commit, as chunks.

    Example: arb build-corpus --derived benchmark/v1 --out work/corpus
    """
    from curation.corpus.build import write_corpus
    from curation.corpus.from_git import GitCorpus
    from curation.corpus.manifest import CORPUS_MANIFEST, ref_of
    from curation.corpus.profile import profile_named
    from curation.samples.sample import snapshot_refs

    refuse_frozen(out)
    benchmark = choice.narrow(workspace.open(with_usual_samples(choice).names))
    # The limit counts snapshots by name, but they are built by age, so that neighbours share their files.
    refs = snapshot_refs(benchmark.samples)
    within_limit = set(sorted(refs)[:limit_pairs])
    refs = [ref for ref in refs if ref in within_limit]
    rules = profile_named(
        profile,
        max_file_bytes=max_file_bytes,
        max_chunk_chars=max_chunk_chars,
        max_files=max_files_per_commit,
    )
    packed_as = rules if form is Form.packed else None
    rows = write_corpus(
        GitCorpus(benchmark.finder, rules), refs, out, packed_as=packed_as, workers=workspace.workers
    )
    manifest = out / CORPUS_MANIFEST
    missing = [row for row in rows if row["status"] != "ok"]
    if as_json or is_piped():
        print_json(
            {
                "pairs": len(rows),
                "keep_list": benchmark.chosen_by.get("keep_list"),
                "chunks": sum(row["chunk_count"] for row in rows if row["status"] == "ok"),
                "manifest": manifest,
                "outputs": rows,
                "missing": missing,
            }
        )
    else:
        cells = []
        for row in rows:
            commit = row["base_commit"][:_SHORT_COMMIT]
            cells.append((row["repo"], commit, row["status"], row.get("file_count"), row["chunk_count"]))
        print_table(("Repository", "Commit", "Status", "Files", "Chunks"), cells, str(manifest))
    if missing:
        raise DataError(
            f"missing commits: {some(map(ref_of, missing))}", fix="Fetch them, or set --remote-base."
        )


def merge_corpus_manifests(
    version: Annotated[
        list[str] | None, Option(help="A version; repeats. Default: the five current ones.")
    ] = None,
    local_dir: Annotated[Path, Option(help="The workspace that holds them.")] = Path("data"),
    out: Annotated[
        Path | None, Option(help="Default: corpus/v2_selective_mixed/corpus_manifest.jsonl in it.")
    ] = None,
    as_json: opt.AsJson = False,
) -> None:
    """Write one manifest for the corpora of several versions.

    Example: arb merge-corpus-manifests --local-dir data
    """
    from curation.core.records import to_json
    from curation.corpus.manifest import CORPUS_MANIFEST
    from curation.corpus.merging import merge_manifests
    from curation.release.extract import corpus_folder_of
    from curation.release.hub.original import CURRENT_IDS

    places = [Version.at(local_dir, typed) for typed in version or CURRENT_IDS]
    if len(set(places)) < len(places):
        raise UsageError("a version is named twice")
    out = out or Version(local_dir, "v2_selective_mixed").corpus / CORPUS_MANIFEST
    folders = {place.name: corpus_folder_of(place) for place in places}
    for folder in folders.values():
        note_input(folder / CORPUS_MANIFEST)
    check_outputs(out)
    merge = merge_manifests(folders, out)
    print_fields(to_json(merge), as_json=as_json or is_piped())
