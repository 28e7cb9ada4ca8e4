"""Arguments that several commands share."""

from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from curation.core.errors import UsageError
from curation.workspace.guard import refuse_frozen as refuse_frozen
from curation.workspace.version import Version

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
    Path | None, Option(help="Folder of <owner>__<name>.git. Default: ARB_REPOS, else as `arb cache` says.")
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

Repos = Annotated[
    list[str], Argument(help="Paths, URLs or owner/name. A path inside a repository means that folder.")
]
Branches = Annotated[
    list[str] | None,
    Option(help="A branch to mine besides the default one, such as next or 'release/*'; repeats."),
]
GoldProfile = Annotated[str, Option("--profile", help="The corpus profile that gold must be in.")]
Repeats = Annotated[int, Option(min=1, help="Runs of each side before a test counts as stable.")]
HunkRuns = Annotated[int, Option(min=0, help="The most runs per sample spent on narrowing spans.")]
Retry = Annotated[
    bool,
    Option(
        "--retry", help="Run again the candidates that may have failed by their environment or by chance."
    ),
]
Config = Annotated[Path | None, Option(help="A repository's TOML, or a folder of <owner>__<name>.toml.")]
RepoName = Annotated[
    str | None, Option("--name", help="The owner/name of a path or URL. Default: from its remote.")
]

NoSandbox = Annotated[
    bool, Option("--no-sandbox", help="Run without bubblewrap; only the environment is cleared.")
]
Timeout = Annotated[float, Option(min=1, help="Seconds for one run of the tests.")]
Memory = Annotated[float, Option(min=0.1, help="GiB of memory for one process.")]

SpotCheck = Annotated[Path | None, Option(help="The file that `arb audit spot-check` wrote.")]
MinPrecision = Annotated[
    float, Option(min=0, max=1, help="The lower bound that a spot-checked group's precision must reach.")
]

After = Annotated[str | None, Option(help="Score only samples that became public after this date.")]
Split = Annotated[str | None, Option(help="Score only this split of the version: dev or test.")]
Protocol = Annotated[
    str, Option(help="published, or fair: given files and files of the wrong role leave every ranking.")
]
Slice = Annotated[str | None, Option(help="hard: score only the samples that no shortcut answers.")]
Scheduler = Annotated[str | None, Option(help="Run on the Dask cluster at this address.")]

# Where the original looks when it is given no samples.
_ORIGINAL_DERIVED = Path("data/derived")


def sample_places(files: list[Path] | None, derived: Path | None) -> list[Path]:
    """Where the samples are: the named files, else --derived, else the original's usual folder."""
    if files:
        return files
    if derived:
        return [derived]
    if not _ORIGINAL_DERIVED.is_dir():
        raise UsageError(
            "no samples given", fix="Name sample files, or a folder such as --derived benchmark/v1."
        )
    return [_ORIGINAL_DERIVED]


def chosen_samples(
    places: list[Path], keep_list: Path | None = None, limit: int | None = None
) -> list["Sample"]:
    """`load_kept`, imported late so that --help stays fast."""
    from curation.audit.keep_lists import load_kept

    return load_kept(places, keep_list=keep_list, limit=limit)


def version_or_path(typed: str, root: Path) -> Path:
    """The file or folder that was typed, or the folder of the version that it names."""
    if Path(typed).exists() or "/" in typed or ".json" in typed:
        return Path(typed)
    return Version.at(root, typed).benchmark


def date(typed: str | None, *, end_of_day: bool = False) -> datetime | None:
    """The value of a date flag, if it was given."""
    from curation.samples.choosing import parse_date

    if typed is None:
        return None
    return parse_date(typed, end_of_day=end_of_day)


def pairs(typed: list[str] | None, shape: str) -> dict[str, str]:
    """The values of a repeated KEY=VALUE flag. `shape` shows the form in the error."""
    values = {}
    for entry in typed or ():
        key, _, value = entry.partition("=")
        if not key.strip() or not value.strip():
            raise UsageError(f"{key!r} is not of the form {shape}")
        values[key.strip()] = value.strip()
    return values


def workers(jobs: int | None, scheduler: str | None) -> "Workers":
    """The cluster at --scheduler, else --jobs local processes."""
    from curation.core.cluster import Cluster
    from curation.core.executor import Workers

    return Cluster(scheduler) if scheduler else Workers(jobs)
