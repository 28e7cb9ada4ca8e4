"""`releases/<v>/release.toml`: what a release holds. Every key is optional, and so is the file."""

import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct, structs

from curation.core.errors import DataError
from curation.core.records import from_valid_json, stored_format, text_or_object
from curation.core.toml import read_toml
from curation.workspace.fields import (
    REPO_RULE,
    Count,
    Day,
    Name,
    Positive,
    RepoName,
    Sha256,
    Text,
)
from curation.workspace.version import Version

PUBLISHED_NAME = "agent_retrieval_bench"
STARTER_NAME = "arb_starter"
# The target of a task that takes no new samples.
UNCHANGED = "unchanged"

_RECIPE = "release.toml"
_NEARLY_A_RECIPE = re.compile(r"(?:releases?|recipe)\.(?:toml|tml|toml\.txt|ya?ml)", re.IGNORECASE)

ProofDemands = dict[str, Literal["required", "preferred", "skipped"]]
_Cap = Annotated[float, Meta(gt=0, le=1)]
_Fraction = Annotated[float, Meta(ge=0, le=1)]
_ShortcutCaps = Annotated[
    _Fraction | dict[str, _Fraction] | None,
    Meta(description="a share from 0 to 1, or a table of such shares by shortcut"),
]
_RepoCaps = Annotated[
    _Cap | dict[str, _Cap] | None,
    Meta(description="a share above 0 and up to 1, or a table of such shares by task"),
]


class Baseline(Struct, frozen=True, forbid_unknown_fields=True):
    """A retriever that every release of the version runs."""

    retriever: Text
    candidate_filter: Literal["all_files", "code_only", "tests_only"] = "all_files"
    # Its name on the leaderboard, if not the retriever's own.
    name: Name | None = None


class StoredRun(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Results that may vary from run to run, and so enter a release as a file that is pinned by its digest."""

    name: Name
    # Details or an outside run, relative to the recipe.
    path: Text
    sha256: Sha256


class Range(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The fewest and the most samples of a task."""

    min: Count = 0
    max: Count | None = None

    @property
    def upper_bound(self) -> float:
        return math.inf if self.max is None else self.max


class Balance(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Minimums for a new version as a whole, and caps that hold within each task that grows."""

    min_repos: Positive | None = None
    min_languages: Positive | None = None
    # One cap for every task, or caps by task.
    max_repo_share: _RepoCaps = None
    max_pr_share: _Cap | None = None
    max_gold_file_share: _Cap | None = None
    # The MRR of the control that ranks files by how often they changed.
    max_churn_mrr: _Cap | None = None
    # The share of samples that a shortcut answers: one cap for each shortcut, or caps by name. 0 allows none.
    max_shortcut_share: _ShortcutCaps = None

    def repo_cap(self, task: str) -> float | None:
        caps = self.max_repo_share
        return caps.get(task) if isinstance(caps, dict) else caps

    def shortcut_caps(self, names: Iterable[str]) -> dict[str, float]:
        """By the shortcut's name. `names` are those of all that there are."""
        caps = self.max_shortcut_share
        if caps is None:
            return {}
        return caps if isinstance(caps, dict) else dict.fromkeys(names, caps)


class GrowRepo(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A repository that `arb grow` mines."""

    # owner/name, a URL, or a path from the recipe that starts with a dot.
    repo: Text
    # The owner/name of a path or a URL, where its remote does not say.
    name: RepoName | None = None
    # git, gerrit or github. By default the best that it has for each task.
    source: Text | None = None
    # Mined besides the default branch. They may hold `*`.
    branches: tuple[Text, ...] = ()
    # By default all that the targets want.
    tasks: tuple[Text, ...] = ()
    since: Day | None = None
    until: Day | None = None
    # Only the changes of this folder are mined.
    folder: Text | None = None


class Retire(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Which samples are too old for a new version. Those without a date stay."""

    before: Day | None = None
    # Counted back from the parent's newest sample, so that no clock decides.
    after_years: Annotated[float, Meta(gt=0, le=100)] | None = None


class Splits(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How a new version is split into train, dev and test."""

    by: Literal["repo", "time"]
    # For a split by repository.
    test_share: Annotated[float, Meta(gt=0, lt=1)] = 0.5
    # For a split by time: the first day of the test side.
    cutoff: Day | None = None
    # Of the samples that are not in test, the oldest go to train, up to this share. The others are dev.
    train_share: Annotated[float, Meta(ge=0, le=1)] = 0


class Gates(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Limits on the health report's figures. A release that breaks one is stopped."""

    # Of the controls that never read the query.
    max_control_mrr: _Fraction | None = None
    max_twin_mrr: _Fraction | None = None
    max_repo_share: _Fraction | None = None
    max_language_share: _Fraction | None = None
    max_gold_file_share: _Fraction | None = None
    max_detectable_difference: _Fraction | None = None
    # These count samples.
    max_leaks: Count | None = None
    max_duplicates: Count | None = None
    max_gold_absent: Count | None = None
    max_gold_ineligible: Count | None = None
    max_gold_cut: Count | None = None
    max_overlap: Count | None = None
    earliest_date: Day | None = None
    # Sample or SWE-bench files to check for overlap, relative to the recipe.
    overlap_with: tuple[Text, ...] = ()


_KEYS_ARE_REPOS = Meta(extra_json_schema={"propertyNames": REPO_RULE})
_PatternsByRepo = Annotated[dict[str, tuple[Text, ...]], _KEYS_ARE_REPOS]


class Publish(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What the dataset card and the citation say, and what may be published despite a warning."""

    title: Text | None = None
    authors: Annotated[tuple[Text, ...], Meta(min_length=1)] | None = None
    # Of the labels; the corpus stays under its authors' terms.
    license: Text = "other"
    accept_unlicensed: tuple[RepoName, ...] = ()
    # Ids of samples whose query holds something that only looks like a secret.
    accept_secrets: tuple[Text, ...] = ()
    # By repository, as in a .gitignore: the files of which that is true, and those that a release is to do without.
    accept_files: _PatternsByRepo = {}
    leave_out: _PatternsByRepo = {}
    # Those that are published whole, although only a folder of them was mined.
    accept_whole: tuple[RepoName, ...] = ()


_Target = Annotated[
    Count | Literal["unchanged"] | Range,
    Meta(description='a count, "unchanged", or a table with min and max'),
]
_TIME_NEEDS_CUTOFF = Meta(
    extra_json_schema={
        "if": {"required": ["by"], "properties": {"by": {"const": "time"}}},
        "then": {"required": ["cutoff"]},
    }
)
_OVERLAP_NEEDS_FILES = Meta(extra_json_schema={"dependentRequired": {"max_overlap": ["overlap_with"]}})
_BaselineEntry = Annotated[str | Baseline, text_or_object("Baseline")]
_DEFAULT_BASELINES = ("lexical", "bm25", "repomap")


class _Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Every key of a recipe but `baselines`, which has a short form in the file."""

    schema_version: Literal[1] = 1
    # The bundle is `<name>_<v>.tar.zst`.
    name: Name | None = None
    # The corpus profile, and the rules by which every system is scored. Left out, they are the version's own.
    profile: Text | None = None
    protocol: Text | None = None
    # Where each repository is cloned from: a URL, a path or a git bundle.
    sources: Annotated[dict[str, Text], _KEYS_ARE_REPOS] = {}
    runs: tuple[StoredRun, ...] = ()
    # How many samples of each task a new version has.
    targets: dict[str, _Target] = {}
    # By task, whether new samples must be proven by running code. Unless it is named, a proof is preferred.
    proof: ProofDemands = {}
    repos: tuple[GrowRepo, ...] = ()
    balance: Balance = Balance()
    retire: Retire = Retire()
    splits: Annotated[Splits | None, _TIME_NEEDS_CUTOFF] = None
    gates: Annotated[Gates, _OVERLAP_NEEDS_FILES] = Gates()
    publish: Publish = Publish()


@stored_format("recipe")
class RecipeFile(_Settings, frozen=True, kw_only=True):
    """releases/<v>/release.toml, as it is typed."""

    baselines: Annotated[tuple[_BaselineEntry, ...], Meta(min_length=1)] = _DEFAULT_BASELINES


class Recipe(_Settings, frozen=True):
    """A recipe as it is used: it knows its file, each baseline is a record, and no source is a relative path."""

    path: Path
    baselines: tuple[Baseline, ...] = tuple(map(Baseline, _DEFAULT_BASELINES))

    def file(self, name: str) -> Path:
        """A file that the recipe names."""
        return self.path.parent / name

    def requires_proof(self, task: str) -> bool:
        return self.proof.get(task) == "required"

    def skips_proof(self, task: str) -> bool:
        return self.proof.get(task) == "skipped"

    @property
    def named_files(self) -> list[Path]:
        """Every file that the recipe reads, besides repositories."""
        stored_runs = [self.file(run.path) for run in self.runs]
        return stored_runs + [self.file(name) for name in self.gates.overlap_with]


def recipe_path(version: Version) -> Path:
    """Where the recipe is, or would be. Its folder may spell the version in any way that a command takes."""
    parent = version.releases.parent
    folders = [
        folder for folder in parent.glob("*/") if folder.name.lower().replace(".", "_") == version.name
    ]
    files = sorted(path for folder in folders for path in folder.iterdir())
    recipes = [path for path in files if path.name.lower() == _RECIPE]
    if len(recipes) > 1:
        raise DataError(
            f"{recipes[0]} is a recipe of the same version", path=recipes[1], fix="Keep one of them."
        )
    near_misses = [path for path in files if _NEARLY_A_RECIPE.fullmatch(path.name)]
    if near_misses and not recipes:
        raise DataError(
            "this would not be read as the recipe", path=near_misses[0], fix=f"Call it {_RECIPE}."
        )
    return recipes[0] if recipes else version.releases / _RECIPE


def load_recipe(version: Version) -> Recipe:
    """The version's recipe, or the defaults where it has none."""
    path = recipe_path(version)
    if not path.exists():
        return Recipe(path)
    typed = from_valid_json(RecipeFile, read_toml(path, "recipe"), path)
    fields = structs.asdict(typed)
    fields["baselines"] = tuple(
        Baseline(entry) if isinstance(entry, str) else entry for entry in typed.baselines
    )
    fields["sources"] = {repo: _locate(source, path.parent) for repo, source in typed.sources.items()}
    fields["repos"] = tuple(
        structs.replace(entry, repo=_locate(entry.repo, path.parent))
        if entry.repo.startswith((".", "~"))
        else entry
        for entry in typed.repos
    )
    return Recipe(path, **fields)


def _locate(source: str, folder: Path) -> str:
    """A path is relative to the recipe; a URL stays as it is."""
    is_url = ":" in source.split("/")[0]
    if is_url:
        return source
    return str((folder / Path(source).expanduser()).absolute())
