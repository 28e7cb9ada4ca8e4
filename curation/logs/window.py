"""Where no known layout fits a log: the stretch of it that most looks like a test's failure."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from curation.logs.cursor import Cursor
from curation.logs.frames import find_frames
from curation.logs.framework import Failure, Framework, Part, Use, frame_part, index_of

WINDOW = "window"
_LINES_BEFORE = 12
_LINES_AFTER = 40
_LINES_NEARBY = 8
_MAX_KEPT = 40
_MAX_HEADINGS = 3000
_MAX_SHOWN = 3
_GOOD_SCORE = 4

# Every line is tried against this, so it is only plain words.
_MAY_MATTER = re.compile(
    r"FAIL|[Ff]ail|ERROR|[Ee]rror|not ok|[✖✘✗✕×❌●]|\d\) |\] +[A-Z]\w+[.>]|___ |\(\w+\."
    r"|\)(?:(?<= \d\))|(?<= \d\d\)))$"
)
_LEVEL = r"\s*+(?:\[(?:info|error|INFO|ERROR)\] ++)?"
_TIMING = r"(?: [(\[][\d.]++ ?m?s(?:ecs?)?[)\]])?"
# The ways in which runners announce a failed test. Those with a word or a sign for failure come first.
_SIGN = r"(?:[✖✘✗✕×❌]|\(fail\)|\[ +FAILED +\]|\[FAIL(?:ED)?\]) ++(?:\[fail\]: |\d++ ++(?=\[))?"
# What linters and build tools print after such a sign or word.
_NO_TEST = r"(?!\d++(?: problem| error|:\d)|to |with |\(|Build |BUILD|> Task|:\w|.*\(\d++ FAILED)"
_STATED = [
    re.compile(_LEVEL + pattern + _TIMING + "$")
    for pattern in (
        r"not ok \d++ (?:- )?(?P<name>[^#]+?)",
        rf"{_SIGN}{_NO_TEST}(?P<name>\S.*?)",
        rf"(?:--- )?(?:FAIL(?:ED|URE)?|Failed|TEST FAILED)(?: \[[^\]]*+\])?:? ++{_NO_TEST}(?P<name>[\w/\[].*?)(?: - .*)?",
        rf"(?:- )?{_NO_TEST}(?P<name>\S.*?)(?: \.\.\.)? ++(?:\*\*\* )?FAIL(?:ED)?(?: \*\*\*| ++\[ *+\d++%\])?",
        r"Test (?P<name>\S++) failed:.*",
    )
]
_LISTED = [
    re.compile(_LEVEL + pattern)
    for pattern in (
        r"(?:\d{1,3}\)|●) (?P<name>\S.*?):?$",
        # The title is on the lines below.
        r"\d{1,3}\)(?P<name>)$",
        r"(?:ERROR|Error in)(?: \[[^\]]*+\])?:? (?P<name>test\S*+).*",
        r"_{3,}+ (?P<name>\S*test\S*+) _{3,}+$",
        # Surefire's summary.
        r"(?:Failed tests: ++)?(?P<name>\w++\((?>(?:\w++\.)+)\w++\)|[A-Z]\w*Tests?[.>][\w.>]++)(?::|$| »| )",
    )
]
# Below such a line, whatever has the shape of a method's name is a failed test, and the rest is its error.
_LIST = re.compile(_LEVEL + r"(?:Failed tests|Tests in error|Failures|Errors):$")
_ENTRY = re.compile(
    r"(?:\[ERROR\] )?  (?P<name>\w++(?>(?:[.>#$]\w++)+)(?:\[[^\]]*+\])?|\w++(?:\[[^\]]*+\])?\([\w.$]++\))(?:[: ]|$)"
)
_TOTALS = re.compile(
    r"(?i)(?<![\d.])[1-9]\d*+ (?:(?:tests?|specs?|examples?|suites?) )?fail(?:ed|ing|ures?)?\b(?! as expected)"
    r"|\b(?:failures?|failed|fail)(?: *+[:=] *+| ++)[1-9]\d*+(?:[,;.)]|$| ++\w)|Tests run: .*Errors: [1-9]"
    r"|\b(?:tests?|test run|test suite) (?:failed|failures?)\b|\bfail(?:ed|ing) tests\b"
)
_ERROR = re.compile(
    r"\w(?:Error|Exception|Failure)\b|\b(?:[Ee]rror|panic(?:ked)?)\b[: ]|[Aa]ssert|\b[Ee]xpect|\b[Aa]ctual\b|\bReceived\b"
    r"|\bgot\b|\bwant\b|\bdid not\b|\bwas not\b|\bto (?:equal|be)\b|[Tt]ime(?:d )?out|\bmessage:|»"
)
_NOTHING_RAN = re.compile(r"[Nn]o tests? (?:files )?(?:found|ran|to run)")
_PASSING = re.compile(
    r"\s*+(?:[✓✔√]|ok \d|\(pass\)|PASS\b|.* (?:PASSED|SKIPPED|\.\.\. ok)\b|.*Executed \d++ of )"
)


@dataclass
class _Window:
    name: str
    heading: str
    # Whether its heading says that it failed. A numbered item could be anything.
    is_stated: bool
    before: list[str]
    after: list[str] = field(default_factory=list)
    holds_its_error: bool = False

    @property
    def is_explained_at_once(self) -> bool:
        nearby = [self.heading.replace(self.name, ""), *self.after[:_LINES_NEARBY]]
        return self.holds_its_error or _has_error(nearby)

    @property
    def body(self) -> list[str]:
        """The lines below the heading. Some runners print the error first, and then say whose it was."""
        if self.is_explained_at_once or _has_error(self.after) or not _has_error(self.before):
            return self.after
        return self.before[index_of(self.before, _ERROR.search, default=0) :]

    @property
    def score(self) -> int:
        has_error = self.is_explained_at_once or _has_error(self.body)
        has_frame = bool(find_frames("\n".join([self.heading, *self.body])))
        return 2 * has_error + 2 * self.is_explained_at_once + has_frame + self.is_stated


def _has_error(lines: Iterable[str]) -> bool:
    return any(_ERROR.search(line) and not _TOTALS.search(line) for line in lines)


class Windows(Framework):
    """Watches a log's lines go by, whichever framework reads them, and keeps the few best windows."""

    name = WINDOW

    def __init__(self) -> None:
        super().__init__()
        self._recent: deque[str] = deque(maxlen=_LINES_BEFORE)
        self._open: _Window | None = None
        self._best: dict[str, tuple[int, _Window]] = {}
        self._headings = 0
        self._is_in_list = False
        self._totals_show_failures = False

    def watching(self, lines: Iterable[str]) -> Iterator[str]:
        for line in lines:
            if self._headings < _MAX_HEADINGS and (
                self._open or self._is_in_list or _MAY_MATTER.search(line)
            ):
                self._see(line)
            else:
                self._recent.append(line)
            yield line

    def read(self, line: str, cursor: Cursor) -> None:
        self._see(line)

    def finish(self) -> None:
        """Reports nothing unless the runner's totals, or a heading with its error, show that a test failed."""
        self._close()
        ranked = sorted(self._best.values(), key=lambda scored: -scored[0])
        if not ranked:
            return
        best_score, best = ranked[0]
        is_plain = best.is_stated and best_score > _GOOD_SCORE and not best.holds_its_error
        if not (is_plain or (self._totals_show_failures and (best.is_stated or best_score >= _GOOD_SCORE))):
            return
        equals = [window for score, window in ranked if score == best_score]
        for window in equals[:_MAX_SHOWN]:
            self.report(Failure(window.name, window.heading.strip(), window.body))

    def parts(self, failure: Failure) -> list[Part]:
        return [_part(line) for line in failure.body if line.strip()]

    def _see(self, line: str) -> None:
        if _LIST.match(line):
            self._is_in_list = True
            self._close()
            self._totals_show_failures |= bool(_TOTALS.search(line))
            return
        is_heading = self._entry(line) or any(pattern.match(line) for pattern in (*_STATED[:2], *_LISTED))
        if not is_heading and (not self._open or _TOTALS.search(line)) and line:
            self._is_in_list = False
        if _TOTALS.search(line) and not is_heading:
            self._totals_show_failures = True
            self._close()
        elif window := self._opened_by(line):
            self._close()
            self._open = window
            self._headings += 1
            self._recent.clear()
            return
        if self._open and (len(self._open.after) >= _LINES_AFTER or _PASSING.match(line)):
            self._close()
        if self._open:
            self._open.after.append(line)
        else:
            self._recent.append(line)

    def _entry(self, line: str) -> re.Match[str] | None:
        return _ENTRY.match(line) if self._is_in_list else None

    def _opened_by(self, line: str) -> _Window | None:
        if entry := self._entry(line):
            return _Window(entry["name"], line, True, [], holds_its_error=entry.end() < len(line))
        for pattern in (*_STATED, *_LISTED):
            if heading := pattern.match(line):
                return _Window(heading["name"].strip(), line, pattern in _STATED, list(self._recent))
        return None

    def _close(self) -> None:
        window = self._open
        self._open = None
        if not window or any(map(_NOTHING_RAN.search, window.after)):
            return
        if not window.name:
            length = index_of(window.after[:_LINES_NEARBY], lambda line: line.endswith(":"), default=-1) + 1
            window.name = " ".join(" ".join(window.after[:length]).split()).removesuffix(":")
            window.heading += f" {window.name}"
            del window.after[:length]
            if not window.name:
                return
        score = window.score
        if score > self._best.get(window.name, (-1, None))[0]:
            self._best[window.name] = (score, window)
        if len(self._best) > _MAX_KEPT:
            del self._best[min(reversed(self._best), key=lambda name: self._best[name][0])]


def _part(line: str) -> Part:
    frames = find_frames(line)
    if not frames or _ERROR.search(line.replace(frames[0].path, "").replace(frames[0].symbol, "")):
        return Part(Use.MESSAGE, line)
    return frame_part(frames[0].path, line)
