"""Which thread the edit of each file answers. All threads that are open compete for it."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from curation.languages.file_kinds import Role
from curation.languages.roles import Roles
from curation.mining.answers import Response, line_after
from curation.mining.chances import Features, ReviewWeights, chance, log_odds
from curation.mining.change import Thread
from curation.mining.links import Claimant, Edit, Link, ThreadTopic

LIKELY = 0.5


@dataclass(frozen=True)
class Claim:
    """What speaks for a thread's having caused the edit of another file."""

    edits: Sequence[Edit]
    links: set[Link]
    # What the models `alone` and `together` were given.
    alone: Features
    together: Features
    chance: float

    @property
    def changed_lines(self) -> int:
        return sum(len(edit.added) + len(edit.removed) for edit in self.edits)

    @property
    def is_won(self) -> bool:
        return self.chance >= LIKELY


class _LinePosition(NamedTuple):
    """Where a commented line is in some revision."""

    path: str
    line: int | None


class Contest:
    """One answer, and the threads that are open when it comes."""

    def __init__(
        self,
        answer: Response,
        asked: Mapping[ThreadTopic, _LinePosition],
        edits: Sequence[Edit],
        weights: ReviewWeights,
    ):
        self.answer = answer
        self.claimants = [Claimant(topic, place.path, place.line, edits) for topic, place in asked.items()]
        self._weights = weights
        self._files: dict[str, list[Edit]] = defaultdict(list)
        for edit in edits:
            if edit.is_substantive:
                self._files[edit.old_path].append(edit)
        self._reworked_for = {each: set(each.rework) for each in self.claimants}
        self._links = {
            each: {
                path: {link for edit in own for link in each.links(edit)}
                for path, own in self._files.items()
                if path != each.path
            }
            for each in self.claimants
        }
        self._alone = {
            each: {path: self._features(each, path) for path in links} for each, links in self._links.items()
        }
        self._odds = {
            each: {path: log_odds(weights.alone, features) for path, features in by_path.items()}
            for each, by_path in self._alone.items()
        }

    def claims(self, claimant: Claimant) -> list[Claim]:
        """One for each other file that the answer edits. None if nothing links any of them to the thread."""
        links = self._links[claimant]
        if not any(links.values()):
            return []
        odds = self._odds[claimant]
        claims = []
        for path, own_odds in odds.items():
            rivals = [
                theirs[path] for each, theirs in self._odds.items() if each is not claimant and path in theirs
            ]
            best_tied = chance(
                max((odds[other] for other in self._ties[path] if other in odds), default=-math.inf)
            )
            # An author makes edits of their own too, however few threads are open.
            is_connected = bool(links[path]) or best_tied >= LIKELY
            together = {
                "odds_alone": own_odds if is_connected else 0,
                "unconnected": not is_connected,
                "best_rival": chance(max(rivals, default=-math.inf)),
                "best_tied_file": best_tied,
            }
            likelihood = chance(log_odds(self._weights.together, together))
            claims.append(
                Claim(self._files[path], links[path], self._alone[claimant][path], together, likelihood)
            )
        return claims

    def _features(self, claimant: Claimant, path: str) -> Features:
        edits, topic = self._files[path], claimant.topic
        others = [rework for each, rework in self._reworked_for.items() if each is not claimant]
        return {
            **{link.value: link in self._links[claimant][path] for link in Link},
            "shares_words": any(not topic.words.isdisjoint(edit.turned_words) for edit in edits),
            "open_threads": math.log(len(self.claimants)),
            "sole_edit_for_sole_thread": len(self._files) == len(self.claimants) == 1,
            "at_other_threads_lines": sum(any(edit in each for each in others) for edit in edits)
            / len(edits),
            # A careful author adds a test to any answer.
            "unasked_test": not topic.request.for_tests
            and all(each.is_test and not each.removed for each in edits),
            "asks_for_documentation": topic.request.for_docs and not topic.request.for_tests,
            "points_elsewhere": topic.request.for_move or topic.request.for_elsewhere,
            "reads_as_a_request": topic.is_request,
            "author_confirms": topic.is_confirmed,
            "commented_lines_edited": bool(claimant.rework),
        }

    @cached_property
    def _ties(self) -> dict[str, list[str]]:
        """For each file, the others whose edits go with its own."""
        return {
            path: [
                other
                for other, theirs in self._files.items()
                if other != path and any(edit.goes_with(their) for edit in own for their in theirs)
            ]
            for path, own in self._files.items()
        }


@dataclass
class Outcome:
    """What came of one thread."""

    # The author changed something after the comment.
    has_later_edits: bool = False
    # Some answer was too large to read.
    has_large_answer: bool = False
    # Some edit to another file is linked to it, but it is not the likely cause.
    has_doubts: bool = False
    # Every path that the commented file has had since.
    own_paths: set[str] = field(default_factory=set)
    # The first answer in which it won edits to other files, its claims on all of those, and the edits of its own lines.
    answer: Response | None = None
    claims: Sequence[Claim] = ()
    rework: Sequence[Edit] = ()
    # How many answers with edits came between the comment and that one.
    answers_before: int = 0


def attribute(
    threads: Sequence[Thread], answers: Sequence[Response], roles: Roles, weights: ReviewWeights
) -> dict[int | str, Outcome]:
    """The outcome of each thread, by its id."""
    outcomes = {thread.id: Outcome(own_paths={thread.path}) for thread in threads}
    for contest in contests(threads, answers, roles, weights):
        for claimant in contest.claimants:
            outcome = outcomes[claimant.topic.thread.id]
            claims = contest.claims(claimant)
            renamed = [edit.file.path for edit in contest.answer.edits if edit.file.old_path == claimant.path]
            outcome.own_paths.update([claimant.path, *renamed])
            outcome.has_later_edits = True
            outcome.has_large_answer |= contest.answer.too_large
            outcome.has_doubts |= bool(claims)
            if any(claim.is_won for claim in claims):
                outcome.answer, outcome.claims, outcome.rework = contest.answer, claims, claimant.rework
            else:
                outcome.answers_before += 1
    return outcomes


def contests(
    threads: Sequence[Thread], answers: Sequence[Response], roles: Roles, weights: ReviewWeights
) -> Iterator[Contest]:
    """A contest for each answer. A thread is open until its lines are edited, or it wins another file."""
    positions: defaultdict[str, dict[ThreadTopic, _LinePosition]] = defaultdict(dict)
    for thread in threads:
        positions[thread.reviewed_commit][ThreadTopic(thread)] = _LinePosition(thread.path, thread.line)
    closed: set[ThreadTopic] = set()
    for answer in answers:
        waiting = {topic: place for topic, place in positions[answer.previous].items() if topic not in closed}
        for topic, position in waiting.items():
            positions[answer.commit].setdefault(topic, _line_after_answer(position, answer))
        asked = {
            topic: place for topic, place in waiting.items() if topic.thread.created_at < answer.created_at
        }
        if not asked or answer.is_merge:
            continue
        edits = [
            Edit(edit.file.old_path, edit.file.path, roles(edit.file.path) is Role.TEST, hunk)
            for edit in answer.edits
            for hunk in edit.hunks
        ]
        if edits or answer.too_large:
            contest = Contest(answer, asked, edits, weights)
            yield contest
            for each in contest.claimants:
                if each.is_answered_in_place or any(claim.is_won for claim in contest.claims(each)):
                    closed.add(each.topic)


def _line_after_answer(position: _LinePosition, answer: Response) -> _LinePosition:
    for edit in answer.edits:
        if edit.file.old_path == position.path:
            line = line_after(position.line, edit.all_hunks) if position.line else None
            return _LinePosition(edit.file.path, line)
    return position
