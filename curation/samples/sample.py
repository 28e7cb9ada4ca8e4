"""The one record that goes from mining to the leaderboard."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from curation.core import jsonl
from curation.core.errors import DataError
from curation.core.jsonl import Json, Record
from curation.languages.file_kinds import language_of
from curation.samples.dates import parse_time
from curation.samples.query import Query, strings_in
from curation.samples.task import Task, tasks

SAMPLE_VERSION = 2
# The evidence of a trace2code candidate whose failure has not been run yet.
SHORTLISTED = "source_and_tests_changed"
# The evidence of a sample whose gold running the tests has proven.
PROVEN = "fail_to_pass"
# The key of the evidence that says why running the tests has proven nothing.
UNPROVEN = "unproven"
# The value of `metadata.admitted_by` in a sample that entered unread.
SPOT_CHECK = "spot_check"
# The key of `metadata` in a version's row that has come back to have more files judged.
POOL = "pool"
# The key of `metadata` that says where the repository is published.
REPO_URL = "repo_url"
_NEGATIVE_KEYS = {"negative_distractors", "hard_negative_files", "irrelevant_files"}
_SUPPORTING_KEYS = {"supporting_context_files", "supporting_files"}
_FALLBACK_GOLD_KEYS = ("root_cause_files", "related_tests")


def stable_id(*parts: object) -> str:
    return hashlib.sha256("\x1f".join(map(str, parts)).encode()).hexdigest()[:24]


class SnapshotRef(NamedTuple):
    repo: str
    commit: str

    def __str__(self) -> str:
        return f"{self.repo}@{self.commit}"


class Span(NamedTuple):
    """Lines of a file at the base commit, 1-based and inclusive."""

    path: str
    start_line: int
    end_line: int

    @classmethod
    def of(cls, path: str, lines: Json) -> "Span":
        """JSON Schema counts 12.0 as an integer, and data frames write it so."""
        return cls(path, int(lines["start_line"]), int(lines["end_line"]))


class Patches(NamedTuple):
    """A fix that came as two patches on the base commit, and that no commit holds."""

    tests: str
    fix: str


@dataclass(frozen=True)
class Sample:
    """A row that fits the sample schema. The row is kept whole, unknown keys included."""

    row: Json
    origin: Record | None = field(default=None, compare=False, repr=False)

    @classmethod
    def create(
        cls, task: str, ref: SnapshotRef, key: object, *, query: Json, gold: Json, metadata: Json
    ) -> "Sample":
        """A new sample. Its id depends on `key` alone among its kind, so corrections keep it."""
        return cls(
            {
                "id": stable_id(task, ref.repo, key),
                "version": SAMPLE_VERSION,
                "task_type": task,
                "repo": ref.repo,
                "base_commit": ref.commit,
                "candidate_corpus": {"type": "repo_at_base_commit", "base_commit": ref.commit},
                "query": query,
                "gold": gold,
                "metadata": metadata,
            }
        )

    @property
    def id(self) -> str:
        return str(self.row["id"])

    @property
    def task(self) -> Task:
        return tasks()[self.row["task_type"]]

    @property
    def repo(self) -> str:
        return str(self.row["repo"])

    @property
    def base_commit(self) -> str:
        return str(self.row["base_commit"])

    @property
    def ref(self) -> SnapshotRef:
        return SnapshotRef(self.repo, self.base_commit)

    @cached_property
    def query(self) -> Query:
        return Query.of(self.task, self.row["query"], self.row.get("query_context") or {})

    @property
    def gold(self) -> Json:
        return dict(self.row["gold"])

    @property
    def metadata(self) -> Json:
        return dict(self.row.get("metadata") or {})

    @property
    def evidence(self) -> Json:
        evidence = self.metadata.get("evidence")
        return evidence if isinstance(evidence, dict) else {}

    @property
    def strength(self) -> float:
        """How well the evidence bears out the gold, from 0 to 1."""
        strength = self.evidence.get("strength")
        return strength if isinstance(strength, int | float) else 0.0

    @property
    def awaits_reproduction(self) -> bool:
        return self.evidence.get("source") == SHORTLISTED

    @property
    def instance_id(self) -> str:
        """Its name as a SWE-bench row. An imported row keeps its own, so that what was made for it can be scored."""
        return str(self.evidence.get("instance_id") or f"{self.repo.replace('/', '__')}-{self.id}")

    @property
    def mined_folder(self) -> str:
        """With its slash. It is empty where the whole repository was mined."""
        return str(self.metadata.get("mined_folder") or "")

    @property
    def is_proven(self) -> bool:
        return self.evidence.get("source") == PROVEN

    @property
    def is_spot_checked(self) -> bool:
        """No auditor read it, and a spot check let it in."""
        return self.metadata.get("admitted_by") == SPOT_CHECK and "audit" not in self.row

    @property
    def no_gold(self) -> bool:
        return bool(self.gold.get("no_gold"))

    @cached_property
    def gold_key(self) -> str:
        keys = ("files", *self.task.gold_keys, *_FALLBACK_GOLD_KEYS)
        return next((key for key in keys if self.paths(key)), self.task.gold_keys[0])

    @cached_property
    def gold_files(self) -> list[str]:
        return [] if self.no_gold else self.paths(self.gold_key)

    @property
    def language(self) -> str:
        """That of most of its gold."""
        languages = sorted(filter(None, map(language_of, self.gold_files)))
        return max(languages, key=languages.count, default="other")

    @property
    def hard_negatives(self) -> list[str]:
        return _paths(self._optional("hard_negative_files"))

    @property
    def spans(self) -> list[Span]:
        return [Span.of(span["path"], span) for span in self._optional("gold_spans")]

    @property
    def blocks(self) -> list[Span]:
        return [
            Span.of(block["path"], block)
            for block in self._optional("gold_blocks")
            if block.get("start_line")
        ]

    @property
    def supporting_files(self) -> list[str]:
        return _paths(self._optional("supporting_context_files") or self._optional("supporting_files"))

    @property
    def judged_files(self) -> set[str]:
        """Every file of which the row says whether it is right."""
        wrong = [*self.hard_negatives, *self.paths("negative_distractors"), *self.paths("irrelevant_files")]
        return {*self.gold_files, *self.supporting_files, *wrong}

    @property
    def pooled_files(self) -> list[str]:
        """For a row of `arb audit pool`, the files that await a judgement."""
        pool = self.metadata.get(POOL)
        return list(strings_in(pool.get("files"))) if isinstance(pool, dict) else []

    @property
    def fix_commit(self) -> str | None:
        commit = self.gold.get("fix_commit") or self.metadata.get("fix_commit")
        return commit if isinstance(commit, str) and commit else None

    @property
    def patches(self) -> Patches | None:
        """The fix of a sample that has no fix commit, such as one imported from SWE-bench."""
        fix = self.gold.get("patch")
        tests = self.gold.get("test_patch")
        if self.fix_commit or not isinstance(fix, str) or not isinstance(tests, str):
            return None
        return Patches(tests, fix)

    @property
    def answer(self) -> tuple[str, str] | None:
        """For a review comment, the revision that was answered and the one that answers it."""
        before, after = (self.evidence.get(key) for key in ("answer_base", "answer_commit"))
        is_named = isinstance(before, str) and isinstance(after, str) and before.isalnum() and after.isalnum()
        return (str(before), str(after)) if is_named else None

    @property
    def commits(self) -> list[str]:
        """The base commit, and then the fix commit if there is one."""
        return [self.base_commit, self.fix_commit] if self.fix_commit else [self.base_commit]

    @property
    def change(self) -> str:
        """Names the pull request, so that samples which share one are not taken as independent."""
        return f"{self.repo}#{self.metadata.get('pr') or self.fix_commit or self.id}"

    @cached_property
    def date(self) -> datetime | None:
        """When the change first became public, as far as the row says."""
        dates = (parse_time(self.metadata.get(key)) for key in ("created_at", "merged_at"))
        return min(filter(None, dates), default=None)

    @property
    def line(self) -> str:
        """The row as one line: as it was written, if it was one."""
        return self.origin.text if self.origin and "\n" not in self.origin.text else jsonl.dumps(self.row)

    def paths(self, gold_key: str) -> list[str]:
        return _paths(self.row["gold"].get(gold_key) or [])

    @property
    def qualified_gold(self) -> list[str]:
        """The gold files as `owner/name:path`, to be counted over several repositories."""
        return [f"{self.repo}:{path}" for path in self.gold_files]

    def updated(self, **changes: Json) -> "Sample":
        """A copy with keys set in the named objects of the row, such as `gold` or `metadata`."""
        return Sample(self.row | {name: (self.row.get(name) or {}) | keys for name, keys in changes.items()})

    def with_gold(self, paths: Sequence[str]) -> "Sample":
        """A copy whose scored gold is these paths, and in which nothing else contradicts that."""
        entries = {
            entry["path"]: entry for entry in self.gold.get(self.gold_key) or () if isinstance(entry, dict)
        }
        copy = self.updated(gold={self.gold_key: [entries.get(path, path) for path in paths]})
        # Left in place, another key would be scored instead of an emptied one.
        if not paths:
            copy = copy.updated(
                gold={key: [] for key in copy.gold.keys() & {*self.task.gold_keys, *_FALLBACK_GOLD_KEYS}}
            )
        _unlist(copy.row, _NEGATIVE_KEYS | _SUPPORTING_KEYS, paths)
        for holder in (copy.row, copy.row["gold"]):
            for key in holder.keys() & {"gold_spans", "gold_blocks"}:
                holder[key] = [span for span in holder[key] or () if span["path"] in paths]
        return copy

    def with_supporting(self, paths: Sequence[str]) -> "Sample":
        """A copy whose supporting files are these, and in which none of them is a negative."""
        at_top = {key: list(paths) for key in self.row.keys() & _SUPPORTING_KEYS}
        in_gold = {key: list(paths) for key in {"supporting_files", *(self.gold.keys() & _SUPPORTING_KEYS)}}
        copy = Sample(self.row | at_top).updated(gold=in_gold)
        _unlist(copy.row, _NEGATIVE_KEYS, paths)
        return copy

    def with_optional(self, key: str, value: list[Any]) -> "Sample":
        """A copy with a key that may be at the top or in `gold` set where the row has it."""
        return Sample(self.row | {key: value}) if key in self.row else self.updated(gold={key: value})

    def error(self, cause: str, fix: str = "") -> DataError:
        """An error about this sample that names the file and the line that it was read from."""
        message = f"sample {self.id}: {cause}"
        if self.origin is None:
            return DataError(message, fix=fix)
        return DataError(message, path=self.origin.path, line=self.origin.line, fix=fix)

    def _optional(self, key: str) -> list[Any]:
        return list(self.row.get(key) or self.row["gold"].get(key) or [])


def snapshot_refs(samples: Iterable[Sample]) -> list[SnapshotRef]:
    """Distinct snapshots by repository and age, so that neighbours share most of their files."""
    return list(dict.fromkeys(sample.ref for sample in sorted(samples, key=_age)))


def stated_origins(samples: Iterable[Sample]) -> dict[str, str]:
    """Returns the URL of each repository whose samples have one."""
    return {sample.repo: str(url) for sample in samples if (url := sample.metadata.get(REPO_URL))}


def tasks_of(samples: Iterable[Sample]) -> list[Task]:
    return sorted({sample.task for sample in samples}, key=lambda task: task.name)


def _age(sample: Sample) -> tuple[str, float, str]:
    seconds = sample.date.timestamp() if sample.date else 0
    return sample.repo, seconds, sample.base_commit


def by_snapshot(samples: Sequence[Sample]) -> dict[SnapshotRef, list[Sample]]:
    """Snapshots in the order of `snapshot_refs`, each with its samples in the order given."""
    groups: dict[SnapshotRef, list[Sample]] = {ref: [] for ref in snapshot_refs(samples)}
    for sample in samples:
        groups[sample.ref].append(sample)
    return groups


def _unlist(row: Json, keys: set[str], paths: Sequence[str]) -> None:
    """Takes the paths out of these lists, at the top of the row and in its gold."""
    for holder in (row, row["gold"]):
        for key in holder.keys() & keys:
            holder[key] = [entry for entry in holder[key] or () if _paths([entry])[0] not in paths]


def _paths(entries: list[Any]) -> list[str]:
    return list(dict.fromkeys(entry["path"] if isinstance(entry, dict) else entry for entry in entries))
