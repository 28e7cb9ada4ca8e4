"""The query is a change's intent and one hunk, the anchor; gold is the other files in which the same names changed."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from curation.checks.gates import Drop
from curation.checks.reasons import Reason
from curation.languages.file_kinds import Role
from curation.logs.cleaning import scrub
from curation.mining.analysis import ChangeAnalysis, base_paths
from curation.mining.anchors import active_part, is_docs_example, passive_lines
from curation.mining.edits import distinctive, turned_names
from curation.mining.evidence import Signal
from curation.mining.leads import Lead, lead_to
from curation.mining.miner import Miner, Outcomes, score_evidence
from curation.repos.diffs import FileChange, Hunk, hunks_between
from curation.samples.sample import Sample
from curation.samples.tasks.edit2ripple import TASK

_MAX_ANCHOR_CHARS = 3_000
_ANCHOR_CONTEXT_LINES = 3
_NAMES_RECORDED = 5
_DEFINING_KEYWORDS = tuple("def fn func function class struct enum trait type interface pub public".split())


@dataclass(frozen=True)
class _Anchor:
    """A hunk that could be the query."""

    file: FileChange
    hunk: Hunk
    # The other files in which names of the hunk changed, each with those names.
    ripples: dict[FileChange, set[str]]
    # How many of those are source files, not tests.
    sources_reached: int
    # Those names stand only in imports, exports or documentation.
    is_passive: bool

    @property
    def shared_names(self) -> set[str]:
        return set().union(*self.ripples.values())

    @property
    def defines_shared_name(self) -> bool:
        names = self.shared_names
        definitions = [line for line in self.hunk.added if line.strip().startswith(_DEFINING_KEYWORDS)]
        return any(name in line for line in definitions for name in names)

    def rank(self) -> tuple[int, bool, int]:
        """The sort key: the best anchor reaches the most source files, and then defines what the others use."""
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
    edited = analysis.rewritten(analysis.edited(Role.SOURCE, Role.TEST))
    sources = [file for file in analysis.edited(Role.SOURCE) if file in edited]
    if len(sources) < 2:
        return analysis.drop(Reason.ONLY_MOVED)
    texts = _texts(analysis, edited)
    anchors = [anchor for anchor in _anchors(analysis, sources, edited, texts) if anchor.sources_reached]
    if not anchors:
        return analysis.drop(Reason.NO_RIPPLE, "no other source file changed the names of any one hunk")
    anchor = max((anchor for anchor in anchors if not anchor.is_passive), key=_Anchor.rank, default=None)
    if anchor is None:
        return analysis.drop(Reason.PASSIVE_ANCHOR)
    if len(anchor.ripples) > TASK.max_gold:
        return analysis.drop(Reason.TOO_MANY_GOLD, f"{len(anchor.ripples)} files")
    unrelated = [file for file in edited if file != anchor.file and file not in anchor.ripples]
    # Names can show that a file had to follow the anchor, but never that it did not have to.
    deleted = [file for file in analysis.files(Role.SOURCE) if file.status == "D"]
    if unexplained := [*deleted, *(file for file in unrelated if file in sources)]:
        return analysis.drop(Reason.MIXED_CHANGE, f"the gold may lack {', '.join(base_paths(unexplained))}")
    if len(unrelated) > len(anchor.ripples):
        return analysis.drop(
            Reason.MIXED_CHANGE, "most of the changed files have nothing to do with the anchor"
        )
    leads = _leads(analysis, anchor, texts)
    if not leads:
        return analysis.drop(Reason.NO_LEAD, ", ".join(base_paths(anchor.ripples)))

    query = {
        "intent": _intent(analysis),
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
        "lead_to_every_file": Signal(len(leads) == len(anchor.ripples), weight=0.15),
        "explains_every_file": Signal(not unrelated, weight=0.2),
        "explained": Signal(analysis.is_explained, weight=0.1),
    }
    evidence = score_evidence(
        "shared_changed_names",
        base=0.1,
        signals=signals,
        # For each gold file, some of the names that changed both there and in the anchor.
        names={file.old_path: sorted(names)[:_NAMES_RECORDED] for file, names in anchor.ripples.items()},
        leads={path: lead.value for path, lead in leads.items()},
    )
    return analysis.sample(TASK.name, query=query, gold=gold, evidence=evidence)


def _intent(analysis: ChangeAnalysis) -> str:
    return f"{analysis.title}\n\n{analysis.body}".strip()


def _texts(analysis: ChangeAnalysis, files: Iterable[FileChange]) -> dict[str, str]:
    """The files before and after the change, by blob id. A blob that the clone lacks is empty."""
    texts = {blob: "" for file in files for blob in (file.old_blob, file.blob)}
    for blob, content in analysis.repo.git.read_available(texts):
        texts[blob] = content.decode(errors="replace")
    return texts


def _leads(analysis: ChangeAnalysis, anchor: _Anchor, texts: Mapping[str, str]) -> dict[str, Lead]:
    leads = {}
    for file, names in anchor.ripples.items():
        lead = lead_to(
            file.old_path,
            texts[file.old_blob],
            analysis.hunks[file.path],
            changed_names=names,
            code=anchor.hunk.text,
            prose=_intent(analysis),
        )
        if lead:
            leads[file.old_path] = lead
    return leads


def _anchors(
    analysis: ChangeAnalysis, sources: list[FileChange], edited: list[FileChange], texts: Mapping[str, str]
) -> Iterator[_Anchor]:
    """Each hunk of a source file that is short enough to be a query."""
    change = analysis.change
    names_by_file = {file: distinctive(turned_names(analysis.hunks[file.path], file.path)) for file in edited}
    hunks = hunks_between(analysis.repo.git, change.base, change.fix, sources, context=_ANCHOR_CONTEXT_LINES)
    for source in sources:
        passive_before = passive_lines(texts[source.old_blob])
        passive_after = passive_lines(texts[source.blob])
        for hunk in hunks[source.path]:
            if len(hunk.text) > _MAX_ANCHOR_CHARS:
                continue
            active = _ripples(active_part(hunk, passive_before, passive_after), source, names_by_file)
            ripples = active or _ripples(hunk, source, names_by_file)
            yield _Anchor(
                source,
                hunk,
                ripples,
                sources_reached=len(ripples.keys() & sources),
                is_passive=not active or is_docs_example(source.path),
            )


def _ripples(
    hunk: Hunk, source: FileChange, names_by_file: Mapping[FileChange, set[str]]
) -> dict[FileChange, set[str]]:
    """The files other than `source` in which names of the hunk changed, each with those names."""
    hunk_names = distinctive(turned_names([hunk], source.path))
    return {
        file: names & hunk_names
        for file, names in names_by_file.items()
        if file != source and names & hunk_names
    }


MINER = Miner(TASK.name, mine)
