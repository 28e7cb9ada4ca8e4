"""What a run of the tests showed. A test that gave no result neither passed nor failed."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from curation.core.resources import resource
from curation.sandbox.tree import walk

_MAX_REPORT_BYTES = 256 * 2**20


@dataclass(frozen=True)
class Results:
    # Whether each test passed, by its id. Skipped tests are absent.
    passed: Mapping[str, bool] = field(default_factory=dict)
    # As a developer would have seen it.
    output: str = ""
    # How the ids start of the tests that could not be compiled or loaded, which is a failure of each.
    unloaded: frozenset[str] = frozenset()
    is_compile_error: bool = False
    # The process died, so that tests after the one that was running have no result.
    cut_short: bool = False
    # Of the tests without a result, those that were running then, and those known to have been waiting.
    running: frozenset[str] = frozenset()
    waiting: frozenset[str] = frozenset()
    seconds: float = 0
    # Some tests were found, and chose not to run. Not every runner tells.
    has_skips: bool = False
    # The failures as the runner has cut them out, for an output in no layout that arb knows.
    summary: str = ""

    @property
    def passing(self) -> set[str]:
        return {test for test, passed in self.passed.items() if passed}

    @property
    def failed(self) -> set[str]:
        return self.passed.keys() - self.passing

    @property
    def is_whole(self) -> bool:
        """Whether every test that was asked for had its turn."""
        return not self.unloaded and not self.cut_short

    @property
    def is_clean(self) -> bool:
        return all(self.passed.values()) and not self.unloaded

    def has_failed(self, test: str) -> bool:
        if test in self.passed:
            return not self.passed[test]
        return test.startswith(tuple(self.unloaded))

    def has_result(self, test: str) -> bool:
        return test in self.passed or self.has_failed(test)

    def __add__(self, other: "Results") -> "Results":
        return Results(
            passed=tally([*self.passed.items(), *other.passed.items()]),
            output=self.output + other.output,
            unloaded=self.unloaded | other.unloaded,
            is_compile_error=self.is_compile_error or other.is_compile_error,
            cut_short=self.cut_short or other.cut_short,
            running=self.running | other.running,
            waiting=self.waiting | other.waiting,
            seconds=self.seconds + other.seconds,
            has_skips=self.has_skips or other.has_skips,
            summary=f"{self.summary}\n{other.summary}".strip(),
        )


def tally(results: Iterable[tuple[str, bool]]) -> dict[str, bool]:
    """Whether each test passed. One that is reported several times has passed only if it always did."""
    passed: dict[str, bool] = {}
    for test, ok in results:
        passed[test] = passed.get(test, True) and ok
    return passed


def reports(root: Path, pattern: str) -> Iterator[bytes]:
    """What the tests wrote under `root`. They could have made any of it a link to a file of the host."""
    for path, status in sorted(walk(root), key=lambda found: found[0]):
        if not re.fullmatch(pattern, path) or status.st_size > _MAX_REPORT_BYTES:
            continue
        if (root / path).is_file() and not (root / path).is_symlink():
            yield (root / path).read_bytes()


def reporter(name: str) -> dict[str, str]:
    """One of arb's own reporters, as a file to hand to a command."""
    return {name: resource("proving", f"reporters/{name}").read_text(encoding="utf-8")}


class Events:
    """The `[event, name]` lines that arb's own reporters write as things happen, so that a crash loses none."""

    def __init__(self, out: Path):
        self._events: list[tuple[str, str]] = []
        for report in reports(out, r"events\.jsonl"):
            for line in report.splitlines():
                with suppress(msgspec.DecodeError, UnicodeDecodeError):
                    self._events.append(msgspec.json.decode(line, type=tuple[str, str]))

    def names(self, *events: str) -> list[str]:
        return list(dict.fromkeys(name for event, name in self._events if event in events))

    def results(self, prefix: str, output: str) -> Results:
        """The results, for a tool that runs one test at a time: a test that started and never ended killed it."""
        ended = set(self.names("passed", "failed", "skipped"))
        fatal = [name for name in self.names("started") if name not in ended]
        outcomes = [(name, True) for name in self.names("passed")]
        outcomes += [(name, False) for name in [*self.names("failed"), *fatal]]
        waiting = set(self.names("collected")) - ended - set(fatal)
        return Results(
            passed=tally((prefix + name, passed) for name, passed in outcomes),
            output=output,
            cut_short=bool(waiting and (fatal or self.names("failed"))),
            waiting=frozenset(prefix + name for name in waiting),
            has_skips=bool(self.names("skipped")),
        )
