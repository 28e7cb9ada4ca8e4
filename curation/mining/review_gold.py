"""The gold that a thread has won, what leads to it, and how likely it is to make a good sample."""

import math
import posixpath
from collections.abc import Mapping
from functools import cached_property
from statistics import fmean

from curation.languages.file_kinds import Role
from curation.mining.analysis import ChangeAnalysis
from curation.mining.attribution import LIKELY, Claim, Outcome
from curation.mining.chances import Features
from curation.mining.change import Revision, Thread
from curation.mining.comments import CommentRequest, confirms
from curation.mining.edits import declared_names, distinctive, names_in
from curation.mining.leads import Lead, lead_to
from curation.mining.links import ThreadTopic
from curation.mining.reviewed_code import commented_hunk, reviewed_patch
from curation.mining.text import clean_text, word_count
from curation.repos.diffs import FileChange
from curation.retrieval.related_files import subject_of
from curation.samples.query import PatchedFile
from curation.samples.tasks.comment2context import TASK

_SUPPORTING_ROLES = (Role.CONFIG, Role.FIXTURE)


class ReviewGold:
    """Of one thread that has an answer. Files are those of the whole change."""

    def __init__(self, analysis: ChangeAnalysis, thread: Thread, outcome: Outcome):
        self._analysis = analysis
        self._thread = thread
        self._outcome = outcome
        self.claims = _claims_by_file(analysis, outcome)
        # The files that could be gold.
        self.eligible = {
            file: claim
            for file, claim in self.claims.items()
            if file.is_edit and analysis.role(file) in TASK.gold_roles
        }
        self.files = sorted(
            (file for file in self.eligible if self.claims[file].is_won), key=lambda file: file.old_path
        )

    @property
    def supporting(self) -> list[str]:
        """What was won and cannot be gold, and what is in doubt. No system should lose by finding it."""
        return sorted(
            file.old_path
            for file, claim in self.claims.items()
            if (file in self.eligible and LIKELY / 2 <= claim.chance < LIKELY)
            or (claim.is_won and file.is_edit and self._analysis.role(file) in _SUPPORTING_ROLES)
        )

    @property
    def reviewed(self) -> Revision:
        return next(
            each for each in self._analysis.change.revisions if each.commit == self._thread.reviewed_commit
        )

    @cached_property
    def patch(self) -> list[PatchedFile]:
        return reviewed_patch(self._analysis.repo.git, self.reviewed, self._thread.path)

    @cached_property
    def leads(self) -> dict[str, Lead]:
        """By the path of each gold file to which something leads. Nothing of the answer or the replies counts."""
        found = {file: self._lead(file) for file in self.files}
        # A catalogue of messages goes with the class of its name.
        reached = {subject_of(file.old_path) for file, lead in found.items() if lead}
        return {
            file.old_path: lead or Lead.RELATIVE
            for file, lead in found.items()
            if subject_of(file.old_path) in reached
        }

    @property
    def is_named_by_comment(self) -> bool:
        """Whether the comment names a gold file, or an identifier that one holds. Word search has it easier then."""
        request = CommentRequest(clean_text(self._thread.body))
        held = names_in([*self._texts.values(), *(file.old_path for file in self.files)])
        return not held.isdisjoint(request.names | request.names_in_code)

    @property
    def features(self) -> Features:
        """What the strength is reckoned from."""
        thread = self._thread
        others = [claim for file, claim in self.eligible.items() if file not in self.files]
        return {
            "gold_is_right": sum(math.log(self.claims[file].chance) for file in self.files),
            "rest_is_not_needed": sum(math.log(1 - claim.chance) for claim in others),
            "one_file": len(self.files) == 1,
            # A large edit has usually more causes than one.
            "edit_size": fmean(math.log1p(self.claims[file].changed_lines) for file in self.files),
            # In a long discussion, the author often ends up doing something other than what was first asked.
            "reply_length": math.log1p(word_count(" ".join(thread.author_replies))),
            "answered_at_once": self._outcome.answers_before == 0,
            "author_confirms": confirms(thread.author_replies),
        }

    def _lead(self, file: FileChange) -> Lead | None:
        if any(file.old_path == each.old_path for each in self.patch):
            return Lead.IN_PATCH
        thread = self._thread
        topic = ThreadTopic(thread)
        about = (
            topic.request.names
            | topic.request.names_in_code
            | declared_names(topic.commented_code, thread.path)
        )
        lead = lead_to(
            file.old_path,
            self._texts.get(file.old_blob, ""),
            self._analysis.hunks.get(file.path, ()),
            changed_names=distinctive(about),
            code=commented_hunk(thread),
            prose=clean_text(thread.body),
        )
        folder, name = posixpath.split(file.old_path)
        if not lead and any(f"/{folder}".endswith(f"/{path}") for path in topic.request.paths):
            return Lead.FILE_NAME
        stem = name.partition(".")[0]
        is_relative = (
            subject_of(file.old_path) == subject_of(thread.path) or stem in self._commented_files_names
        )
        return lead or (Lead.RELATIVE if is_relative else None)

    @cached_property
    def _commented_files_names(self) -> set[str]:
        content = self._analysis.repo.git.read_file(self._thread.reviewed_commit, self._thread.path) or b""
        return names_in([content.decode(errors="replace")])

    @cached_property
    def _texts(self) -> dict[str, str]:
        """The gold files at the base, by blob."""
        contents = self._analysis.repo.git.read_available(file.old_blob for file in self.files)
        return {blob: content.decode(errors="replace") for blob, content in contents}


def _claims_by_file(analysis: ChangeAnalysis, outcome: Outcome) -> Mapping[FileChange, Claim]:
    """Leaves out edits that did not last until the merge, and those of the commented file."""
    files = {path: file for file in analysis.change.files for path in (file.old_path, file.path)}
    by_file = {}
    for claim in outcome.claims:
        file = files.get(claim.edits[0].path) or files.get(claim.edits[0].old_path)
        if file and outcome.own_paths.isdisjoint((file.old_path, file.path)):
            by_file[file] = claim
    return by_file
