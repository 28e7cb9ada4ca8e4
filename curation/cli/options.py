"""The arguments that several commands share. A command takes a group of them as one parameter."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from curation.core.errors import UsageError
from curation.proving.options import ProofOptions
from curation.sandbox.limits import Limits
from curation.sandbox.process import SandboxOptions
from curation.workspace.version import Version, place_of, version_of

if TYPE_CHECKING:
    from curation.benchmark import Benchmark, FrozenBenchmark
    from curation.core.executor import Workers
    from curation.repos.finder import RepoFinder
    from curation.samples.sample import Sample


class Filter(StrEnum):
    all_files = "all_files"
    code_only = "code_only"
    tests_only = "tests_only"


VersionName = Annotated[str, Argument(metavar="VERSION", help="Such as v1, V1.1 or v1_1, or its folder.")]
_SAMPLES = "Versions' names, folders or sample files."
Samples = Annotated[list[str], Argument(metavar="SAMPLES...", help=_SAMPLES)]
OptionalSamples = Annotated[list[str] | None, Argument(metavar="[SAMPLES]...", help=_SAMPLES)]
Root = Annotated[Path, Option("--root", help="The workspace.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Jobs = Annotated[int | None, Option("--jobs", "-j", min=1, help="Worker processes. Default: one per core.")]
LimitSamples = Annotated[int | None, Option(min=1, help="Take only the first N samples.")]
ProtocolName = Annotated[
    str | None,
    Option(
        help="fair takes given files and files of the wrong role out of every ranking, and published takes none. "
        "Default: the version's, else fair."
    ),
]
Out = Annotated[Path | None, Option("--out", help="The summary to write.")]
Details = Annotated[Path | None, Option(help="The details to write. Default: beside the summary.")]
Repos = Annotated[
    list[str], Argument(help="Paths, URLs or owner/name. A path inside a repository means that folder.")
]
RepoName = Annotated[
    str | None, Option("--name", help="The owner/name of a path or URL. Default: from its remote.")
]
Config = Annotated[Path | None, Option(help="A repository's TOML, or a folder of <owner>__<name>.toml.")]
Since = Annotated[str | None, Option(help="Only changes merged from this date on (YYYY-MM-DD).")]
Branches = Annotated[
    list[str] | None,
    Option(help="A branch to mine besides the default one, such as next or 'release/*'; repeats."),
]
Candidates = Annotated[Path, Option(help="The candidates to write; dropped ones go beside them.")]
NoSandbox = Annotated[
    bool, Option("--no-sandbox", help="Run without bubblewrap; only the environment is cleared.")
]
AllowSkips = Annotated[bool, Option("--allow-skips", help="Record samples that cannot be scored, and go on.")]
SpotCheck = Annotated[Path | None, Option(help="The file that `arb audit spot-check` wrote.")]
MinPrecision = Annotated[
    float, Option(min=0, max=1, help="The precision that a spot check must show, with 95% confidence.")
]


@dataclass(frozen=True)
class Workspace:
    """Where the versions and the repositories are."""

    root: Root = Path()
    repos_dir: Annotated[
        Path | None,
        Option(help="Folder of <owner>__<name>.git. Default: ARB_REPOS, else as `arb cache` says."),
    ] = None
    remote_base: Annotated[
        str | None, Option(help="Where missing repositories are cloned from. Default: GitHub.")
    ] = None
    config: Config = None

    @cached_property
    def finder(self) -> "RepoFinder":
        from curation.repos.finder import RepoFinder

        return RepoFinder.configured(self.repos_dir, self.remote_base, self.config)

    @cached_property
    def workers(self) -> "Workers":
        from curation.core.executor import Workers

        return Workers(1)

    def open(self, names: Sequence[str], *, offline: bool = False) -> "Benchmark":
        from curation.opening import open_samples

        return open_samples(names, self.root, self.finder, self.workers, offline=offline)

    def open_version(self, typed: str) -> "FrozenBenchmark":
        from curation.opening import open_version

        return open_version(version(typed, self.root), self.finder, self.workers)


@dataclass(frozen=True)
class ParallelWorkspace(Workspace):
    """The workspace of a command that uses all cores."""

    jobs: Jobs = None

    @cached_property
    def workers(self) -> "Workers":
        from curation.core.executor import Workers

        return Workers(self.jobs)


@dataclass(frozen=True)
class ClusterWorkspace(ParallelWorkspace):
    """The workspace of a command whose jobs can also go to a cluster."""

    scheduler: Annotated[str | None, Option(help="Run on the Dask cluster at this address.")] = None

    @cached_property
    def workers(self) -> "Workers":
        from curation.core.cluster import Cluster
        from curation.core.executor import Workers

        return Cluster(self.scheduler) if self.scheduler else Workers(self.jobs)


@dataclass(frozen=True)
class SampleNames:
    """The samples that a command works on."""

    samples: OptionalSamples = None
    derived: Annotated[str | None, Option(help="The original's way to name the samples.")] = None

    @property
    def names(self) -> list[str]:
        if self.samples:
            return self.samples
        if self.derived:
            return [self.derived]
        raise UsageError("no samples given", fix="Name a version such as v1, a folder, or sample files.")


@dataclass(frozen=True)
class SampleChoice(SampleNames):
    """The samples that a command works on, and the flags that choose among them."""

    repo: Annotated[list[str] | None, Option(help="Only the samples of this owner/name; repeats.")] = None
    task: Annotated[list[str] | None, Option(help="Only the samples of this task; repeats.")] = None
    split: Annotated[str | None, Option(help="Only this split of the version: train, dev or test.")] = None
    after: Annotated[str | None, Option(help="Only samples that became public after this date.")] = None
    slice: Annotated[
        str | None, Option(help="Only the samples that are hard, or only those that are proven.")
    ] = None
    keep_list: Annotated[
        Path | None, Option(help="JSONL of sample_id and verdict; keeps `valid` and blank.")
    ] = None
    no_keep_list: Annotated[bool, Option("--no-keep-list", help="Ignore --keep-list.")] = False
    limit_samples: LimitSamples = None

    def narrow(self, benchmark: "Benchmark") -> "Benchmark":
        """Returns the chosen part of the benchmark."""
        from curation.audit.keep_lists import kept_by

        if self.keep_list and not self.no_keep_list:
            benchmark = kept_by(self.keep_list, benchmark)
        benchmark = benchmark.narrowed(
            split=self.split, after=self.after, repos=self.repo or (), tasks=self.task or ()
        )
        if limit := self.limit_samples:
            chosen_by = benchmark.chosen_by | {"limit_samples": limit}
            benchmark = replace(benchmark, samples=benchmark.samples[:limit], chosen_by=chosen_by)
        return benchmark.sliced(self.slice)


@dataclass(frozen=True)
class Scoring(SampleChoice):
    """The samples, how they are scored, and where the results go."""

    protocol: ProtocolName = None
    profile: Annotated[
        str | None,
        Option(help="The corpus profile: syntax or published. Default: the version's, else syntax."),
    ] = None
    corpus: Annotated[
        Path | None, Option(help="A corpus in either form. Default: the version's, else git.")
    ] = None
    candidate_filter: Annotated[Filter, Option(help="Which files may be ranked.")] = Filter.all_files
    out: Out = None
    details: Details = None
    as_json: AsJson = False

    def open(self, workspace: Workspace, *, offline: bool = False) -> "Benchmark":
        """Opens all the samples, under the protocol and on the corpus that were asked for, and checks the outputs."""
        from curation.corpus.opening import open_corpus
        from curation.scoring.run import details_path
        from curation.workspace.guard import check_outputs

        benchmark = workspace.open(self.names, offline=offline).under(
            protocol=self.protocol, profile=self.profile
        )
        # Writing refuses these too, but only once the work is done.
        check_outputs(self.out, self.details or (self.out and details_path(self.out)))
        if folder := next((path for path in (self.out, self.details) if path and path.is_dir()), None):
            raise UsageError("this is a folder", path=folder, fix="Name a file in it.")
        return replace(benchmark, corpus=open_corpus(self.corpus)) if self.corpus else benchmark


@dataclass(frozen=True)
class Evaluation(Scoring):
    """The flags of a command that runs a retriever and scores it."""

    allow_skips: AllowSkips = False
    no_progress: Annotated[bool, Option("--no-progress", help="Show no progress bar.")] = False


@dataclass(frozen=True)
class TestRuns:
    """The limits on running a repository's tests."""

    timeout: Annotated[float, Option(min=1, help="Seconds for one run of the tests.")] = Limits.seconds
    memory: Annotated[float, Option(min=0.1, help="GiB of memory for one process.")] = Limits.memory_gib
    no_sandbox: NoSandbox = False

    @property
    def sandbox(self) -> SandboxOptions:
        return SandboxOptions(isolated=not self.no_sandbox, limits=Limits(self.timeout, self.memory))


@dataclass(frozen=True)
class Proving(TestRuns):
    """The limits on running tests, and how thorough a proof is."""

    repeats: Annotated[int, Option(min=1, help="Runs of each side before a test counts as stable.")] = (
        ProofOptions.repeats
    )
    hunk_runs: Annotated[int, Option(min=0, help="The most runs per sample spent on narrowing spans.")] = (
        ProofOptions.hunk_runs
    )
    retry: Annotated[
        bool,
        Option(
            "--retry", help="Run again the candidates that may have failed by their environment or by chance."
        ),
    ] = False

    @property
    def options(self) -> ProofOptions:
        return ProofOptions(
            sandbox=self.sandbox, repeats=self.repeats, hunk_runs=self.hunk_runs, retry=self.retry
        )


def version(typed: str, root: Path) -> Version:
    """Returns the version of a name, or of a `benchmark/<v>` folder."""
    return (version_of(Path(typed)) if "/" in typed and Path(typed).is_dir() else None) or Version.at(
        root, typed
    )


def samples(names: Sequence[str], root: Path) -> list["Sample"]:
    """Loads the named samples, for a command that needs neither their repositories nor their corpus."""
    from curation.samples.frozen import load_checked

    return load_checked([place_of(name, root) for name in names])


def date(typed: str | None, *, end_of_day: bool = False) -> datetime | None:
    """Reads the value of a date flag, if it was given."""
    from curation.samples.dates import parse_date

    return None if typed is None else parse_date(typed, end_of_day=end_of_day)


def pairs(typed: list[str] | None, shape: str) -> dict[str, str]:
    """Reads the values of a repeated KEY=VALUE flag. `shape` shows the form in the error."""
    values = {}
    for entry in typed or ():
        key, _, value = entry.partition("=")
        if not key.strip() or not value.strip():
            raise UsageError(f"{key!r} is not of the form {shape}")
        values[key.strip()] = value.strip()
    return values
