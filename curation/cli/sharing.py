"""Getting a release to other people and other tools."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from curation.cli import options as opt
from curation.cli.output import is_piped, print_fields, print_json, say
from curation.core.errors import DataError, UsageError

Unused = Annotated[str | None, Option(hidden=True)]


class Format(StrEnum):
    beir = "beir"
    trec = "trec"
    coreb = "coreb"
    swebench = "swebench"


def publish(
    version: opt.VersionName,
    repo_id: Annotated[str, Option(help="The dataset on the Hub, as owner/name.")],
    stage: Annotated[Path | None, Option(help="Write into this folder instead; needs no network.")] = None,
    private: Annotated[bool, Option("--private", help="Create the dataset as private.")] = False,
    entry: Annotated[
        list[Path] | None, Option(help="A later system's summary, for the leaderboard; repeats.")
    ] = None,
    root: opt.Root = Path(),
    repos_dir: opt.ReposDir = None,
    remote_base: opt.RemoteBase = None,
    jobs: opt.Jobs = None,
    as_json: opt.AsJson = False,
) -> None:
    """Put a released version on the Hugging Face Hub.

    Example: arb publish v1 --repo-id me/arb_starter --stage work/dataset
    """
    from tempfile import TemporaryDirectory

    from curation.core.executor import Workers
    from curation.core.files import locked
    from curation.core.progress import notice
    from curation.release.hub import publish as publishing
    from curation.release.hub.package import build_package
    from curation.release.hub.remote import Hub, Stage, patiently
    from curation.repos.finder import RepoFinder, folder_name
    from curation.workspace.version import Version

    folder_name(repo_id)
    opt.refuse_frozen(stage)
    place, finder = Version.at(root, version), RepoFinder.configured(repos_dir, remote_base)
    with TemporaryDirectory() as scratch, Workers(jobs) as workers, locked(place.releases):
        package = build_package(place, repo_id, Path(scratch), finder, workers)
        entries, hub = publishing.entry_files(package, entry or ()), Hub(repo_id)
        if not stage:
            patiently(lambda: hub.create(private=private), repo_id)
            if not patiently(hub.state, repo_id).is_private:
                if private:
                    raise DataError(
                        f"{repo_id} exists and is public", fix="Make it private, or leave out --private."
                    )
                notice(f"{repo_id} is public: anyone can read what is published.")
        remote = Stage(stage) if stage else hub
        done = patiently(
            lambda: publishing.publish(package, entries, remote, repo_id, Path(scratch)), repo_id
        )
    about = {
        "version": place.name,
        "to": stage or repo_id,
        "commit": done.commit or None,
        "files_added": done.files_added,
    }
    print_fields(about, as_json=as_json)


def download_benchmark(
    version: Annotated[str | None, Option(help="The version to get.")] = None,
    all_: Annotated[bool, Option("--all", help="Get every version.")] = False,
    packed: Annotated[bool, Option("--packed", help="Only the samples and the packed corpus.")] = False,
    local_dir: Annotated[Path, Option(help="The workspace to put it in.")] = Path("data"),
    repo_id: Annotated[str, Option(help="The dataset on the Hub.")] = "eyuansu71/agent_retrieval_bench",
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
    from curation.release.hub.download import Source, download, download_packed
    from curation.workspace.version import Version

    if bool(version) == all_:
        raise UsageError("give either --version or --all")
    if packed and (skip_download or no_extract):
        raise UsageError("--packed has no bundle, so it cannot go with --skip-download or --no-extract")
    places = [Version.at(local_dir, version)] if version else []
    source = None if skip_download else Source.open(repo_id, revision, hf_token)
    if all_:
        names = (
            source.bundles
            if source
            else {path.parent.name for path in local_dir.glob("releases/*/*.tar.zst")}
        )
        places = [Version.at(local_dir, name) for name in sorted(names)]
    if not places:
        raise DataError("found no release", path=repo_id if source else local_dir)
    results = [
        download_packed(place, source, force=force)
        if source and packed
        else download(place, source, force=force, unpack=not no_extract)
        for place in places
    ]
    if as_json or is_piped():
        print_json(results if all_ else results[0])
    else:
        for result in results:
            print_fields(result)


def export(
    version: Annotated[str, Argument(metavar="VERSION", help="A version, or a sample file.")],
    form: Annotated[Format, Option("--format", help="swebench takes proven trace2code samples.")],
    out: Annotated[Path, Option(help="The folder to write; for swebench, the file.")],
    retriever: Annotated[
        list[str] | None, Option(help="Also write its whole rankings as a TREC run; repeats.")
    ] = None,
    root: opt.Root = Path(),
    repos_dir: opt.ReposDir = None,
    remote_base: opt.RemoteBase = None,
    config: opt.Config = None,
) -> None:
    """Write a version as a BEIR, TREC or CoREB collection, or as SWE-bench tasks.

    Example: arb export v1 --format trec --retriever bm25 --out work/trec
    """
    from curation.agents.swebench import write_tasks
    from curation.corpus.opening import corpus_for
    from curation.release import export as exporting
    from curation.repos.finder import RepoFinder
    from curation.retrieval.registry import parse_retriever
    from curation.scoring.evaluate import System, evaluate, set_aside_unscorable
    from curation.workspace.version import version_of

    opt.refuse_frozen(out)
    place = opt.version_or_path(version, root)
    samples, finder = (
        opt.chosen_samples([place]),
        RepoFinder.configured(repos_dir, remote_base).for_version(version_of(place)),
    )
    if form is Format.swebench:
        return say(f"Wrote {write_tasks(samples, finder, config, out)} of {len(samples)} samples to {out}")
    corpus = corpus_for(version_of(place), finder)
    set_aside_unscorable(samples, corpus, allow_skips=False)
    systems = [System(parse_retriever(spec), depth=None) for spec in retriever or ()]
    exporting.export(form.value, samples, corpus, out, evaluate(systems, samples, corpus, finder=finder))
    return say(f"Wrote {len(samples)} queries to {out}")
