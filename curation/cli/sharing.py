"""Getting a release to other people and other tools."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from curation.cli import options as opt
from curation.cli.evaluating import RetrieverChoice
from curation.cli.output import is_piped, print_fields, print_json, print_tables, say
from curation.core.errors import DataError, UsageError
from curation.release.hub.original import CURRENT_IDS, DATASET
from curation.workspace.guard import check_outputs
from curation.workspace.version import Version, place_of

Unused = Annotated[str | None, Option(hidden=True)]


class Format(StrEnum):
    beir = "beir"
    trec = "trec"
    coreb = "coreb"
    swebench = "swebench"
    mteb = "mteb"
    triplets = "triplets"


def publish(
    workspace: opt.ParallelWorkspace,
    version: opt.VersionName,
    repo_id: Annotated[str, Option(help="The dataset on the Hub, as owner/name.")],
    stage: Annotated[Path | None, Option(help="Write into this folder instead; needs no network.")] = None,
    private: Annotated[
        bool | None,
        Option(
            "--private/--public", help="Default: public only if GitHub says that all its repositories are."
        ),
    ] = None,
    entry: Annotated[
        list[Path] | None, Option(help="A later system's summary, for the leaderboard; repeats.")
    ] = None,
    as_json: opt.AsJson = False,
) -> None:
    """Put a released version on the Hugging Face Hub.

    Example: arb publish v1 --repo-id me/arb_starter --stage work/dataset
    """
    from curation.release.hub import publish as publishing

    benchmark = workspace.open_version(version)
    options = publishing.PublishOptions(repo_id=repo_id, stage=stage, private=private, entries=entry or ())
    published = publishing.publish(benchmark, options)
    place = {"version": benchmark.frozen.version.name, "to": stage or repo_id}
    print_fields(
        {**place, "commit": published.commit or None, "files_added": published.files_added}, as_json=as_json
    )
    if stage and not as_json:
        say("Nothing has left this machine. To publish it, set HF_TOKEN and leave out --stage.")


def download_benchmark(
    version: Annotated[str | None, Option(help="The version to get.")] = None,
    all_: Annotated[
        bool, Option("--all", help="Get the five current releases, or all of another dataset.")
    ] = False,
    packed: Annotated[bool, Option("--packed", help="Only the samples and the packed corpus.")] = False,
    local_dir: Annotated[Path, Option(help="The workspace to put it in.")] = Path("data"),
    repo_id: Annotated[str, Option(help="The dataset on the Hub.")] = DATASET,
    revision: Annotated[str | None, Option(help="A branch, tag or commit of the dataset.")] = None,
    hf_token: Annotated[str | None, Option(help="Default: HF_TOKEN, or the stored login.")] = None,
    force: Annotated[bool, Option("--force", help="Replace the version's folders.")] = False,
    skip_download: Annotated[bool, Option("--skip-download", help="Use the bundle that is there.")] = False,
    no_extract: Annotated[bool, Option("--no-extract", help="Only download and check.")] = False,
    as_json: opt.AsJson = False,
    # The original ran these programs. Its flags are accepted, so that its scripts keep working.
    hf_bin: Unused = None,
    zstd_bin: Unused = None,
    tar_bin: Unused = None,
) -> None:
    """Download a release from the Hugging Face Hub, check it and extract it.

    Example: arb download-benchmark --version v1
    """
    from curation.core.records import to_json
    from curation.release.hub.download import DatasetRevision, download_each, versions_offered

    if bool(version) == all_:
        raise UsageError("give either --version or --all")
    if packed and (skip_download or no_extract):
        raise UsageError("--packed has no bundle, so it cannot go with --skip-download or --no-extract")
    places = [Version.at(local_dir, version)] if version else []
    source = None if skip_download else DatasetRevision.open(repo_id, revision, hf_token)
    if all_:
        places = versions_offered(source, local_dir)
    if not places:
        raise DataError("found no release", path=repo_id if source else local_dir)
    done, failures = download_each(places, source, packed=packed, force=force, unpack=not no_extract)
    if failures and not all_:
        raise failures[places[0].name]
    results = [to_json(each) for each in done]
    if not as_json and not is_piped():
        for result in results:
            print_fields(result)
    elif all_ and places[0].name in CURRENT_IDS:
        print_json({"repo_id": repo_id, "local_dir": local_dir, "releases": results})
    else:
        print_json(results if all_ else results[0])
    if failures:
        causes = "\n".join(f"{name}: {error}" for name, error in failures.items())
        raise DataError(f"{len(failures)} of {len(places)} releases failed", fix=causes)


def entry(
    chosen: RetrieverChoice,
    workspace: opt.Workspace,
    out: Annotated[Path, Option(help="The new folder to write.")] = Path("entry"),
    tuned_on: Annotated[str, Option(help="What was tuned on what. arb knows it of its own baselines.")] = "",
    revision: Annotated[str | None, Option(help="A branch, tag or commit of the dataset.")] = None,
    as_json: opt.AsJson = False,
) -> None:
    """Make an entry for the original's community page, from its subsets in data/ of the workspace.

    Example: arb entry hybrid --out work/entry
    """
    from curation.core.records import to_json
    from curation.release.entry import make_entry, tables_of

    data = workspace.root / "data"
    made = make_entry(
        chosen.system(), tuned_on, revision, data, out, workspace.finder, resume=not chosen.fresh
    )
    if as_json:
        print_json(to_json(made))
    else:
        print_tables(tables_of(made))
        say(f"The entry is {out / 'README.md'}, with its rankings beside it.")


def export(
    workspace: opt.ParallelWorkspace,
    test_runs: opt.TestRuns,
    names: opt.Samples,
    form: Annotated[Format, Option("--format", help="swebench takes proven samples, and runs their tests.")],
    out: Annotated[Path, Option(help="The folder to write; for swebench and triplets, the file.")],
    retriever: Annotated[
        list[str] | None, Option(help="Also write its whole rankings as a TREC run; repeats.")
    ] = None,
    split: Annotated[
        str | None,
        Option(help="Only this split. Default: test for mteb, and train or else dev for triplets."),
    ] = None,
    against: Annotated[
        list[str] | None, Option(help="For triplets: leave out what overlaps these samples or rows; repeats.")
    ] = None,
) -> None:
    """Write a version for MTEB, BEIR, TREC, CoREB or SWE-bench, or as triplets to train on.

    Example: arb export v1 --format trec --retriever bm25 --out work/trec
    """
    from curation.agents.swebench import write_tasks
    from curation.release import export as exporting
    from curation.release.triplets import for_training, write_triplets
    from curation.retrieval.registry import parse_retriever
    from curation.scoring.system import System

    if against and form is not Format.triplets:
        raise UsageError("--against is for --format triplets")
    if retriever and form in (Format.triplets, Format.mteb):
        raise UsageError(f"--format {form.value} has no run, so it takes no --retriever")
    benchmark = workspace.open(names)
    if form is Format.triplets:
        training = for_training(benchmark, split, [place_of(name, workspace.root) for name in against or ()])
        check_outputs(out)
        say(f"Wrote {write_triplets(training, out)} triplets of {len(training)} samples to {out}")
        return
    if form is Format.mteb and not split and benchmark.provenance.splits:
        split = "test"
    benchmark = benchmark.narrowed(split=split)
    check_outputs(out)
    if form is Format.swebench:
        written = write_tasks(benchmark, test_runs.sandbox, out)
        say(f"Wrote {written} of {len(benchmark)} samples to {out}")
        return
    runs = benchmark.run([System(parse_retriever(spec), depth=None) for spec in retriever or ()])
    exporting.export(form.value, benchmark, out, runs)
    say(f"Wrote {len(benchmark)} queries to {out}")
