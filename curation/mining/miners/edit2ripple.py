"""The query is a change's intent and one hunk, the anchor; gold is the other files in which the same names changed."""

from collections.abc import Iterator
from dataclasses import dataclass

from curation.checks.gates import Drop
from curation.checks.reasons import Reason
from curation.languages.roles import Role
from curation.logs.cleaning import scrub
from curation.mining.analysis import ChangeAnalysis, base_paths
from curation.mining.edits import distinctive, turned_names
from curation.mining.evidence import Evidence, Signal
from curation.mining.miner import Miner, Outcomes, score_evidence
from curation.repos.diffs import FileChange, Hunk, hunks_between
from curation.samples.sample import Sample
from curation.samples.tasks.edit2ripple import TASK

_MAX_ANCHOR_CHARS = 3_000
_ANCHOR_CONTEXT_LINES = 3
_NAMES_RECORDED = 5
_DEFINING_KEYWORDS = tuple("def fn func function class struct enum trait type interface pub public".split())


class RippleEvidence(Evidence):
    """What ties each gold file to the anchor."""

    # For each gold file, some of the names that changed both there and in the anchor.
    names: dict[str, list[str]]


@dataclass(frozen=True)
class _Anchor:
    """A hunk that could be the query."""

    file: FileChange
    hunk: Hunk
    # The other files in which names of the hunk changed, each with those names.
    ripples: dict[FileChange, set[str]]
    # How many of those are source files, not tests.
    sources_reached: int

    @property
    def shared_names(self) -> set[str]:
        return set().union(*self.ripples.values())

    @property
    def defines_shared_name(self) -> bool:
        names = self.shared_names
        definitions = [line for line in self.hunk.added if line.strip().startswith(_DEFINING_KEYWORDS)]
        return any(name in line for line in definitions for name in names)

    def merit(self) -> tuple[int, bool, int]:
        """The best anchor reaches the most source files, and then defines what the others use."""
        return self.sources_reached, self.defines_shared_name, len(self.shared_names)


def mine(analysis: ChangeAnalysis) -> Outcomes:
    drop = analysis.check_change() or _check_files(analysis) or analysis.check_text()
    yield drop or _sample(analysis)


def _check_files(analysis: ChangeAnalysis) -> Drop | None:
    existing = [file for file in analysis.files(Role.SOURCE) if file.is_edit]
    # The first test settles most changes, and reads no hunk.
    if len(existing) < 2 or len(analysis.edited(Role.SOURCE)) < 2:
        return analysis.drop(Reason.NO_RIPPLE, "fewer than two existing source files changed")
    return None


def _sample(analysis: ChangeAnalysis) -> Sample | Drop:
    edited = analysis.edited(Role.SOURCE, Role.TEST)
    anchor = max(_anchors(analysis, edited), key=_Anchor.merit, default=None)
    if anchor is None or not anchor.sources_reached:
        return analysis.drop(Reason.NO_RIPPLE, "no other source file changed the names of any one hunk")
    if len(anchor.ripples) > TASK.max_gold:
        return analysis.drop(Reason.TOO_MANY_GOLD, f"{len(anchor.ripples)} files")
    unrelated = [file for file in edited if file != anchor.file and file not in anchor.ripples]
    if len(unrelated) > len(anchor.ripples):
        return analysis.drop(
            Reason.MIXED_CHANGE, "most of the changed files have nothing to do with the anchor"
        )

    query = {
        "intent": f"{analysis.title}\n\n{analysis.body}".strip(),
        "anchor_file": anchor.file.old_path,
        "anchor_diff": scrub(anchor.hunk.text),
    }
    gold = {
        "files": base_paths(anchor.ripples),
        "given_files": [anchor.file.old_path],
        "supporting_files": base_paths(unrelated),
    }
    signals = {
        "anchor_defines_shared_name": Signal(anchor.defines_shared_name, weight=0.25),
        "explains_every_file": Signal(not unrelated, weight=0.2),
        "explained": Signal(analysis.is_explained, weight=0.1),
    }
    evidence = RippleEvidence(
        **score_evidence("shared_changed_names", base=0.25, signals=signals),
        names={file.old_path: sorted(names)[:_NAMES_RECORDED] for file, names in anchor.ripples.items()},
    )
    return analysis.sample(TASK.name, query=query, gold=gold, evidence=evidence)


def _anchors(analysis: ChangeAnalysis, edited: list[FileChange]) -> Iterator[_Anchor]:
    """Each hunk of a source file that is short enough to be a query."""
    change = analysis.change
    sources = analysis.edited(Role.SOURCE)
    names_by_file = {file: distinctive(turned_names(analysis.hunks[file.path])) for file in edited}
    hunks = hunks_between(analysis.repo.git, change.base, change.fix, sources, context=_ANCHOR_CONTEXT_LINES)
    for source in sources:
        for hunk in hunks[source.path]:
            if len(hunk.text) > _MAX_ANCHOR_CHARS:
                continue
            hunk_names = distinctive(turned_names([hunk]))
            ripples = {}
            for file, names in names_by_file.items():
                if file != source and names & hunk_names:
                    ripples[file] = names & hunk_names
            yield _Anchor(source, hunk, ripples, sources_reached=len(ripples.keys() & sources))


MINER = Miner(TASK.name, mine)
