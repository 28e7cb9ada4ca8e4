"""A system is a retriever, with the settings under which it is scored."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import cast

from curation.retrieval.protocol import Retriever
from curation.retrieval.registry import plug_in_key
from curation.scoring.metrics import TOP_FILES
from curation.scoring.records import About


@dataclass(frozen=True)
class System:
    """A retriever as it enters a leaderboard."""

    retriever: Retriever
    candidate_filter: str = "all_files"
    name: str = ""
    # How many files its details list; None lists all.
    depth: int | None = TOP_FILES
    # Repositories on which it is not scored.
    leave_out: tuple[str, ...] = ()
    # The seconds that a Python plug-in has for one sample. A tool's file sets its own.
    timeout: float | None = None
    # How the retriever was named, as in `fusion(bm25, mine:search)`, if it was.
    spec: str = ""
    # Whether its details say how sure it was. They always do where some sample has no gold.
    with_confidence: bool = False
    # It gets no history, no roles and no word of the task, and each answer is timed.
    is_ordinary: bool = False

    @property
    def is_cacheable(self) -> bool:
        return self.retriever.is_cacheable and not self.is_ordinary

    @property
    def history_depth(self) -> int:
        return 0 if self.is_ordinary else self.retriever.history_depth

    def about(self) -> About:
        about = cast(About, dict(self.retriever.describe()))
        if self.name:
            about["label"] = self.name
        about["candidate_filter"] = self.candidate_filter
        return about

    @property
    def label(self) -> str:
        return self.name or self.retriever.label

    @property
    def advantages(self) -> list[str]:
        """What it knows beyond the corpus and the query. A control is marked as such already."""
        if self.is_ordinary:
            return []
        retriever = self.retriever
        known = {"was told the task": retriever.uses_task, "read history": retriever.history_depth > 0}
        return [what for what, has_it in known.items() if has_it and retriever.mode != "control"]

    @cached_property
    def answers_key(self) -> str | None:
        """What its answers are saved under. None where they cannot be told from those of another system."""
        if self.retriever.is_cacheable:
            return repr(self.retriever)
        return plug_in_key(self.spec) or self.retriever.resume_key

    @property
    def file_stem(self) -> str:
        """What its result files are called, as in the original: `bm25`, `repomap`, `grep_strict`."""
        label = self.label.removeprefix("aider-style-")
        stem = re.sub(r"[^A-Za-z0-9.+]+", "_", label).strip("_.")
        if self.candidate_filter == "all_files":
            return stem
        return f"{stem}_{self.candidate_filter}"
