"""The figures of one trajectory."""

from collections.abc import Collection, Sequence, Set
from typing import NamedTuple

from msgspec import Struct

from curation.samples.sample import Span
from curation.scoring import metrics
from curation.scoring.records import Metrics
from curation.trajectories.replay import READ, Replay
from curation.trajectories.steps import Step


class Gold(NamedTuple):
    files: list[str]
    supporting_files: Sequence[str] = ()
    spans: Sequence[Span] = ()
    blocks: Sequence[Span] = ()


class FileSets(NamedTuple):
    """What entered the agent's context, what it settled on, and what it made use of."""

    retrieved: Set[str]
    final: Set[str]
    utilized: Set[str]

    @classmethod
    def of(cls, steps: Sequence[Step]) -> "FileSets":
        """The sets that the steps' flags give. One for which no step is flagged is the set before it."""
        retrieved = {step.path for step in steps}
        final = {step.path for step in steps if step.is_final_context} or retrieved
        return cls(retrieved, final, {step.path for step in steps if step.is_utilized_context} or final)

    @classmethod
    def of_replay(cls, replay: Replay) -> "FileSets":
        read = {step.path for step in replay.steps if step.tool == READ}
        return cls({step.path for step in replay.steps}, read, replay.edited)


class Effort(Struct, frozen=True, kw_only=True):
    """What an agent's own log says beyond the files. The figures until the first gold are None if it read none."""

    turns: int
    commands: int
    commands_not_understood: int
    gold_read: list[str]
    gold_read_but_not_edited: list[str]
    turns_to_first_gold: int | None
    context_tokens_to_first_gold: int | None
    billed_tokens_to_first_gold: int | None


def effort_of(replay: Replay, gold_files: Collection[str]) -> Effort:
    reads = [step for step in replay.steps if step.tool == READ and step.path in gold_files]
    gold_read = {step.path for step in reads}
    turn = reads[0].step if reads else None
    return Effort(
        turns=len(replay.context_tokens),
        commands=replay.commands,
        commands_not_understood=replay.commands_not_understood,
        gold_read=sorted(gold_read),
        gold_read_but_not_edited=sorted(gold_read - replay.edited),
        turns_to_first_gold=turn,
        context_tokens_to_first_gold=replay.context_tokens[turn - 1] if turn else None,
        billed_tokens_to_first_gold=replay.billed_tokens[turn - 1] if turn else None,
    )


def trajectory_metrics(steps: Sequence[Step], sets: FileSets, gold: Gold) -> Metrics:
    wanted = {"file": set(gold.files)}
    if gold.supporting_files:
        wanted["supporting_file"] = set(gold.supporting_files)
        wanted["gold_or_supporting_file"] = {*gold.files, *gold.supporting_files}
    scores: Metrics = {}
    for set_name, paths in sets._asdict().items():
        for kind, wanted_paths in wanted.items():
            found = len(paths & wanted_paths)
            recall = found / len(wanted_paths)
            scores |= _with_f1(f"{set_name}_{kind}_{{}}", recall, found / len(paths) if paths else 0.0)
    scores["final_usage_drop"] = scores["retrieved_file_recall"] - scores["final_file_recall"]
    scores["utilization_drop"] = scores["retrieved_file_recall"] - scores["utilized_file_recall"]
    distinct = {(step.path, step.start_line, step.end_line, step.content_hash) for step in steps}
    scores["trajectory_redundancy"] = 1 - len(distinct) / len(steps) if steps else 0.0
    if gold.spans:
        read = [step.span for step in steps if step.span]
        scores |= _with_f1("line_{}@trajectory", *metrics.line_overlap(gold.spans, read))
    if gold.blocks:
        pieces = {
            (step.span, step.kind, step.symbol, step.content_hash) for step in steps if step.kind != "file"
        }
        blocks = metrics.block_metrics(gold.blocks, [span for span, *_ in pieces if span])
        scores |= _with_f1("block_{}@trajectory", blocks["block_recall@8k"], blocks["block_precision@8k"])
    return scores


def _with_f1(name: str, recall: float, precision: float) -> Metrics:
    """Recall, precision and their F1, each under `name` with the measure put into its gap."""
    return {
        name.format("recall"): recall,
        name.format("precision"): precision,
        name.format("f1"): metrics.f1(precision, recall),
    }
