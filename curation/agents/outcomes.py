"""What came of each attempt, and of all: did the agent use what was retrieved?"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Literal

import msgspec

from curation.agents.grading import PatchStatus
from curation.core.records import stored_format
from curation.scoring.records import Metrics
from curation.trajectories.efforts import EffortSummary, summarise_efforts
from curation.trajectories.metrics import Effort

FailureKind = Literal["not_found", "found_but_not_used", "used_but_wrong"]


@stored_format("agent-details")
class Trial(msgspec.Struct, frozen=True, kw_only=True):
    """A line of `details.jsonl` of `arb eval-agent`: one sample under one prompt."""

    schema_version: Literal[1] = 1
    sample_id: str
    prompt: str
    status: PatchStatus
    # Why it was not resolved, where it was graded.
    failure: FailureKind | None = None
    # How the agent ended, if not well.
    agent_trouble: str
    gold_files: list[str]
    retrieved: list[str]
    edited: list[str]
    # None for an empty patch.
    patch_sha256: str | None
    seconds: float
    tokens: int | None
    # Holds its prompt, patch and logs, below the folder of results.
    folder: str
    # Where the agent left a log of its steps: what it read, as `arb eval-trajectories` scores it.
    trajectory_metrics: Metrics | None = None
    effort: Effort | None = None

    @property
    def has_retrieved_gold(self) -> bool:
        return set(self.gold_files) <= set(self.retrieved)

    @property
    def has_edited_gold(self) -> bool:
        return set(self.gold_files) <= set(self.edited)


class PromptCounts(msgspec.Struct, frozen=True, kw_only=True):
    """Counts of samples, for one prompt."""

    samples: int
    resolved: int
    gold_retrieved: int
    gold_edited: int
    edited_outside_list: int
    same_patch_as_another_prompt: int
    not_found: int
    found_but_not_used: int
    used_but_wrong: int
    not_graded: int
    agent_trouble: int
    # Totals. Tokens are known only of a model that reports them.
    seconds: float
    tokens: int | None


@stored_format("agent-summary")
class AgentSummary(msgspec.Struct, frozen=True, kw_only=True):
    """`summary.json` of `arb eval-agent`."""

    schema_version: Literal[1] = 1
    # The command, the model, or `predictions`.
    agent: str
    # For a command: whether it could reach the network, and whether it had the tests' environment.
    network: bool | msgspec.UnsetType = msgspec.UNSET
    test_environment: bool | msgspec.UnsetType = msgspec.UNSET
    retriever: str
    top: int
    sandbox: bool
    prompts: dict[str, PromptCounts]
    # By prompt, over the attempts that left a log.
    efforts: dict[str, EffortSummary] = {}


def failure_kind(trial: Trial) -> FailureKind | None:
    if trial.status == PatchStatus.RESOLVED or not trial.status.is_graded:
        return None
    if trial.has_edited_gold:
        return "used_but_wrong"
    return "found_but_not_used" if trial.has_retrieved_gold else "not_found"


def efforts_by_prompt(trials: Sequence[Trial]) -> dict[str, EffortSummary]:
    efforts = defaultdict(list)
    for trial in trials:
        if trial.effort:
            efforts[trial.prompt].append(trial.effort)
    return {prompt: summarise_efforts(own) for prompt, own in efforts.items()}


def count_by_prompt(trials: Sequence[Trial]) -> dict[str, PromptCounts]:
    patches = Counter((trial.sample_id, trial.patch_sha256) for trial in trials if trial.patch_sha256)
    counts = {}
    for prompt in dict.fromkeys(trial.prompt for trial in trials):
        group = [trial for trial in trials if trial.prompt == prompt]
        kinds = Counter(map(failure_kind, group))
        tokens = [trial.tokens for trial in group if trial.tokens is not None]
        counts[prompt] = PromptCounts(
            samples=len(group),
            resolved=sum(trial.status == PatchStatus.RESOLVED for trial in group),
            gold_retrieved=sum(trial.has_retrieved_gold for trial in group),
            gold_edited=sum(trial.has_edited_gold for trial in group),
            edited_outside_list=sum(not set(trial.edited) <= set(trial.retrieved) for trial in group),
            same_patch_as_another_prompt=sum(
                patches[trial.sample_id, trial.patch_sha256 or ""] > 1 for trial in group
            ),
            not_found=kinds["not_found"],
            found_but_not_used=kinds["found_but_not_used"],
            used_but_wrong=kinds["used_but_wrong"],
            not_graded=sum(not trial.status.is_graded for trial in group),
            agent_trouble=sum(bool(trial.agent_trouble) for trial in group),
            seconds=round(sum(trial.seconds for trial in group), 2),
            tokens=sum(tokens) if tokens else None,
        )
    return counts
