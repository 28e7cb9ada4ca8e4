"""Which thread each edit answers. All open threads compete for it, and only a clear winner gets it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from curation.languages.file_kinds import Role
from curation.languages.roles import Roles
from curation.mining.answers import Response, line_after
from curation.mining.change import Thread
from curation.mining.links import Claimant, Edit, Link, ThreadTopic, score

# What a thread's links to an edit must add up to, and by how much they must exceed every other thread's.
MIN_SCORE = 3.0
_MIN_MARGIN = 1.0
# Links that add up to this much leave a doubt.
_DOUBTFUL_SCORE = 2.0


@dataclass(frozen=True)
class Claim:
    """An edit with what links it to a thread."""

    edit: Edit
    links: Sequence[Link]
    # The score of the thread that comes second.
    runner_up: float

    @property
    def score(self) -> float:
        return score(self.links)


@dataclass
class Outcome:
    """What came of one thread."""

    # The author changed something after the comment.
    has_later_edits: bool = False
    # Some answer was too large to read.
    has_large_answer: bool = False
    # Some edit to another file is linked to it, but weakly, or to another thread as well.
    has_doubts: bool = False
    # Every path that the commented file has had since.
    own_paths: set[str] = field(default_factory=set)
    # The first answer in which it won edits to other files, and those edits.
    answer: Response | None = None
    claims: list[Claim] = field(default_factory=list)
    # Of that answer: the edits that it might explain but did not win.
    contested: list[Claim] = field(default_factory=list)
    # How many answers with edits came between the comment and that one.
    answers_before: int = 0


class _LinePosition(NamedTuple):
    """Where a commented line is in some revision."""

    path: str
    line: int | None


def attribute(
    threads: Sequence[Thread], answers: Sequence[Response], roles: Roles
) -> dict[int | str, Outcome]:
    """The outcome of each thread, by its id. A thread is open until its lines are edited, or it wins other edits."""
    outcomes = {thread.id: Outcome(own_paths={thread.path}) for thread in threads}
    positions: defaultdict[str, dict[ThreadTopic, _LinePosition]] = defaultdict(dict)
    for thread in threads:
        positions[thread.reviewed_commit][ThreadTopic(thread)] = _LinePosition(thread.path, thread.line)
    closed: set[ThreadTopic] = set()
    for answer in answers:
        waiting = {topic: place for topic, place in positions[answer.previous].items() if topic not in closed}
        for topic, position in waiting.items():
            moved = _line_after_answer(position, answer)
            positions[answer.commit].setdefault(topic, moved)
            outcomes[topic.thread.id].own_paths.add(moved.path)
        if waiting and not answer.is_merge:
            asked = {
                topic: place
                for topic, place in waiting.items()
                if topic.thread.created_at < answer.created_at
            }
            closed |= _assign_edits(answer, asked, outcomes, roles)
    return outcomes


def _line_after_answer(position: _LinePosition, answer: Response) -> _LinePosition:
    for edit in answer.edits:
        if edit.file.old_path == position.path:
            line = line_after(position.line, edit.all_hunks) if position.line else None
            return _LinePosition(edit.file.path, line)
    return position


def _assign_edits(
    answer: Response,
    asked: Mapping[ThreadTopic, _LinePosition],
    outcomes: Mapping[int | str, Outcome],
    roles: Roles,
) -> set[ThreadTopic]:
    """Give the answer's edits to the threads, and note that in their outcomes. Returns the threads that it closes."""
    edits = [
        Edit(edit.file.old_path, edit.file.path, roles(edit.file.path) is Role.TEST, hunk)
        for edit in answer.edits
        for hunk in edit.hunks
    ]
    if not edits and not answer.too_large:
        return set()
    claimants = [Claimant(topic, place.path, place.line, edits) for topic, place in asked.items()]
    won, contested = _compete(claimants, edits)
    closed = set()
    for claimant in claimants:
        outcome = outcomes[claimant.topic.thread.id]
        outcome.has_later_edits = True
        outcome.has_large_answer |= answer.too_large
        outcome.has_doubts |= bool(contested[claimant])
        if won[claimant]:
            outcome.answer = answer
            outcome.claims = won[claimant]
            outcome.contested = contested[claimant]
        else:
            outcome.answers_before += 1
        if won[claimant] or claimant.is_answered_in_place:
            closed.add(claimant.topic)
    return closed


def _compete(
    claimants: Sequence[Claimant], edits: Sequence[Edit]
) -> tuple[defaultdict[Claimant, list[Claim]], defaultdict[Claimant, list[Claim]]]:
    """For each thread, the edits to other files that it wins, and those that it might explain but does not win."""
    won = defaultdict(list)
    contested = defaultdict(list)
    for edit in edits:
        if not edit.is_substantive:
            continue
        links = {claimant: claimant.links(edit) for claimant in claimants}
        if len(claimants) == 1:
            links[claimants[0]].append(Link.ONLY_THREAD)
        scores = {claimant: score(found) for claimant, found in links.items()}
        for claimant, own_score in scores.items():
            if own_score < _DOUBTFUL_SCORE or edit.old_path == claimant.path:
                continue
            runner_up = max((scores[other] for other in claimants if other is not claimant), default=0.0)
            claim = Claim(edit, links[claimant], runner_up)
            if own_score >= MIN_SCORE and own_score - runner_up >= _MIN_MARGIN:
                won[claimant].append(claim)
            elif runner_up - own_score < _MIN_MARGIN:
                contested[claimant].append(claim)
    return won, contested
