"""Arguments that several commands share."""

from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from curation.core.errors import DataError, UsageError

if TYPE_CHECKING:
    from curation.core.executor import Workers
    from curation.samples.sample import Sample


class Filter(StrEnum):
    all_files = "all_files"
    code_only = "code_only"
    tests_only = "tests_only"


VersionName = Annotated[str, Argument(metavar="VERSION", help="Such as v1, V1.1 or v1_1.")]
Files = Annotated[list[Path], Argument(help="Sample files, a version's folder or the proposals folder.")]
OptionalFiles = Annotated[list[Path] | None, Argument(help="Sample files or folders. Default: --derived.")]
Root = Annotated[Path, Option("--root", help="The workspace.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Jobs = Annotated[int | None, Option("--jobs", "-j", min=1, help="Worker processes. Default: one per core.")]
ReposDir = Annotated[
    Path | None, Option(help="Folder of <owner>__<name>.git. Default: ARB_REPOS, else the cache.")
]
RemoteBase = Annotated[
    str | None, Option(help="Where missing repositories are cloned from. Default: GitHub.")
]
Derived = Annotated[Path | None, Option(help="A folder of samples, such as benchmark/v1.")]
KeepList = Annotated[Path | None, Option(help="JSONL of sample_id and verdict; keeps `valid` and blank.")]
NoKeepList = Annotated[bool, Option("--no-keep-list", help="Ignore --keep-list.")]
LimitSamples = Annotated[int | None, Option(min=1, help="Take only the first N samples.")]
CorpusDir = Annotated[Path | None, Option(help="A corpus in either form. Default: the version's, else git.")]
Out = Annotated[Path | None, Option("--out", help="The summary to write.")]
Details = Annotated[Path | None, Option(help="The details to write. Default: beside the summary.")]
CandidateFilter = Annotated[Filter, Option(help="Which files may be ranked.")]
NoProgress = Annotated[bool, Option("--no-progress", help="Show no progress bar.")]
AllowSkips = Annotated[bool, Option("--allow-skips", help="Record samples that cannot be scored, and go on.")]

Config = Annotated[Path | None, Option(help="A repository's TOML, or a folder of <owner>__<name>.toml.")]
RepoName = Annotated[
    str | None, Option("--name", help="The owner/name of a path or URL. Default: from its remote.")
]

NoSandbox = Annotated[
    bool, Option("--no-sandbox", help="Run without bubblewrap; only the environment is cleared.")
]
Timeout = Annotated[float, Option(min=1, help="Seconds for one run of the tests.")]
Memory = Annotated[float, Option(min=0.1, help="GiB of memory for one process.")]

After = Annotated[str | None, Option(help="Score only samples that became public after this date.")]
Split = Annotated[str | None, Option(help="Score only this split of the version: dev or test.")]
Scheduler = Annotated[str | None, Option(help="Run on the Dask cluster at this address.")]

# Where the original looks when it is given no samples.
_ORIGINAL_DERIVED = Path("data/derived")


def sample_places(files: list[Path] | None, derived: Path | None) -> list[Path]:
    if not files and not derived and not _ORIGINAL_DERIVED.is_dir():
        raise UsageError(
            "no samples given", fix="Name sample files, or a folder such as --derived benchmark/v1."
        )
    return files or [derived or _ORIGINAL_DERIVED]


def chosen_samples(
    places: list[Path], keep_list: Path | None = None, limit: int | None = None
) -> list["Sample"]:
    from curation.samples.frozen import check_digests, read_manifest
    from curation.samples.reading import load_samples, read_keep_list

    for folder in filter(Path.is_dir, places):
        check_digests(folder, read_manifest(folder))
    samples = load_samples(places)
    if keep_list:
        kept = read_keep_list(keep_list)
        samples = [sample for sample in samples if sample.id in kept]
        if not samples:
            raise DataError("the keep list keeps none of the samples", path=keep_list)
    return samples[:limit]


def version_or_path(typed: str, root: Path) -> Path:
    from curation.workspace.version import Version

    return (
        Path(typed)
        if Path(typed).exists() or "/" in typed or ".json" in typed
        else Version.at(root, typed).benchmark
    )


def date(typed: str | None, *, end_of_day: bool = False) -> datetime | None:
    from curation.samples.sample import parse_time

    if typed is None:
        return None
    if (moment := parse_time(typed.strip())) is None:
        raise UsageError(f"{typed!r} is not a date", fix="Write it as YYYY-MM-DD.")
    return moment.replace(hour=23, minute=59, second=59) if end_of_day and ":" not in typed else moment


def refuse_frozen(*outputs: Path | None) -> None:
    """No command's output may land in a frozen version."""
    for out in filter(None, outputs):
        place = out.resolve()
        if any(
            its.parent.name == "benchmark" and (its / "manifest.json").exists()
            for its in (place, *place.parents)
        ):
            raise UsageError(
                "this is inside a frozen version, which never changes", path=out, fix="Write elsewhere."
            )


def pairs(typed: list[str] | None, shape: str) -> dict[str, str]:
    parts = [entry.partition("=") for entry in typed or ()]
    for key, _, value in parts:
        if not key.strip() or not value.strip():
            raise UsageError(f"{key!r} is not of the form {shape}")
    return {key.strip(): value.strip() for key, _, value in parts}


def narrowed(samples: list["Sample"], place: Path, after: str | None, split: str | None) -> list["Sample"]:
    from curation.core.progress import notice
    from curation.samples.frozen import read_manifest

    if split:
        splits = read_manifest(place if place.is_dir() else place.parent).get("splits") or {}
        if split not in splits:
            raise UsageError(
                f"there is no split {split!r}", path=place, fix=f"It has {', '.join(splits) or 'none'}."
            )
        ids = set(splits[split])
        samples = [sample for sample in samples if sample.id in ids]
    if moment := date(after, end_of_day=True):
        if undated := sum(sample.date is None for sample in samples):
            notice(f"Leaving out {undated} samples that have no date.")
        samples = [sample for sample in samples if sample.date and sample.date > moment]
    if not samples:
        raise DataError("--after and --split leave no sample", path=place)
    return samples


def workers(jobs: int | None, scheduler: str | None) -> "Workers":
    from curation.core.cluster import Cluster
    from curation.core.executor import Workers

    return Cluster(scheduler) if scheduler else Workers(jobs)
