"""Arguments that several commands share."""

from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from curation.core.errors import DataError, UsageError

if TYPE_CHECKING:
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
    from curation.core.workspace import Version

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
    from curation.core.workspace import PROPOSALS, version_of

    for out in filter(None, outputs):
        version = version_of(out)
        if version and version.name != PROPOSALS and (version.benchmark / "manifest.json").exists():
            raise UsageError(
                "this is inside a frozen version, which never changes", path=out, fix="Write elsewhere."
            )
