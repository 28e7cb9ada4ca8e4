"""From an agent's own log to the files and lines of the base commit that it saw."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from posixpath import join, normpath

from msgspec import structs

from curation.repos.patches import old_paths
from curation.retrieval.words import count_tokens
from curation.trajectories.agent_log import AgentLog, Turn
from curation.trajectories.shell import Effects, effects_of
from curation.trajectories.shown_lines import shown_ranges
from curation.trajectories.steps import Step

# The `tool` of a step: the agent named the file, or a search of many files printed lines of it.
READ = "read"
SEARCH = "search"
_SEARCH_HIT = re.compile(r"(?P<path>[^\s:]+?)(?::|-(?=\d+-))(?P<rest>.*)")
_FAILED_READ = re.compile(r"(?i)no such file|not found|does not exist|permission denied|\berror\b")
_INSTALLED = re.compile(
    r"/(?:site-packages|dist-packages|node_modules)/|^/usr/(?:local/)?(?:lib|include|share)"
)


@dataclass(frozen=True)
class Tree:
    """The files of the base commit."""

    paths: Collection[str]
    text_of: Callable[[str], str]

    def find(self, typed: str, folder: str) -> list[str]:
        """The files that a path or a glob names. The agent's checkout may have been in any folder."""
        path = normpath(join(folder, typed))
        if _INSTALLED.search(path):
            return []
        parts = path.split("/")
        tails = (
            ["/".join(parts[start:]) for start in range(2, len(parts))] if path.startswith("/") else [path]
        )
        for tail in tails:
            if tail in self.paths:
                return [tail]
            if "*" in tail and (matches := self._matching(tail)):
                return matches
        return []

    def _matching(self, glob: str) -> list[str]:
        """The files that a shell would expand the glob to: it applies fnmatch to each part of the path."""
        return [path for path in self.paths if path.count("/") == glob.count("/") and fnmatchcase(path, glob)]


@dataclass
class Replay:
    # Each is numbered by its turn. Those that were read are final, and those of edited files are utilized.
    steps: list[Step] = field(default_factory=list)
    edited: set[str] = field(default_factory=set)
    # Up to the end of each turn: the tokens of commands and outputs, and those that the provider billed.
    context_tokens: list[int] = field(default_factory=list)
    billed_tokens: list[int | None] = field(default_factory=list)
    commands: int = 0
    commands_not_understood: int = 0
    # The turns that printed a file of the base commit, and got an output that is long enough to hold it.
    turns_that_printed: int = 0
    # The agent replied, but called nothing and got nothing back.
    has_only_talked: bool = False

    @property
    def is_understood(self) -> bool:
        """Otherwise its score of 0 would be arb's, and not the agent's."""
        knows_commands = self.commands > self.commands_not_understood
        return self.has_only_talked or (knows_commands and bool(self.steps or not self.turns_that_printed))


def replay(log: AgentLog, tree: Tree) -> Replay:
    result = Replay()
    context_tokens = 0
    billed_tokens: int | None = 0
    folder = ""
    for number, turn in enumerate(log.turns, 1):
        effects = []
        for command in turn.commands:
            effects.append(effects_of(command, folder))
            folder = effects[-1].folder if turn.keeps_folder else ""
        result.steps += _steps(number, turn, effects, tree)
        printed = _found([*turn.opened, *(path for each in effects for path in each.printed)], turn, tree)
        result.turns_that_printed += not _FAILED_READ.search(turn.output or "") and any(
            len(turn.output or "") >= len(tree.text_of(path)) > 0 for path in printed
        )
        edited = [*turn.edited, *(path for each in effects for path in each.edited)]
        result.edited.update(_found(edited, turn, tree))
        result.commands += len(effects) + turn.known_calls + turn.unknown_calls
        result.commands_not_understood += turn.unknown_calls + sum(not each.is_understood for each in effects)
        context_tokens += count_tokens("\n".join([*turn.commands, turn.output or ""]))
        is_billed = billed_tokens is not None and turn.billed_tokens is not None
        billed_tokens = (billed_tokens or 0) + (turn.billed_tokens or 0) if is_billed else None
        result.context_tokens.append(context_tokens)
        result.billed_tokens.append(billed_tokens)
    result.has_only_talked = (
        bool(log.turns) and not result.commands and not any(turn.output for turn in log.turns)
    )
    # The patch knows of edits by scripts, and of those that were undone.
    if "diff --git" in log.patch:
        result.edited = {path for path in old_paths(log.patch) if path in tree.paths}
    result.steps = [
        structs.replace(step, is_utilized_context=step.path in result.edited) for step in result.steps
    ]
    return result


def _found(typed_paths: Iterable[str], turn: Turn, tree: Tree) -> list[str]:
    return list(dict.fromkeys(path for typed in typed_paths for path in tree.find(typed, turn.folder)))


def _steps(number: int, turn: Turn, effects: Sequence[Effects], tree: Tree) -> Iterator[Step]:
    printed = _found([*turn.opened, *(path for each in effects for path in each.printed)], turn, tree)
    searched = _found([*turn.searched, *(path for each in effects for path in each.searched)], turn, tree)
    named = list(dict.fromkeys([*printed, *searched]))
    if turn.output is None:
        yield from (Step(step=number, path=path, tool=READ, is_final_context=True) for path in named)
        return
    searches = [each for each in effects if each.has_searched]
    folders = [turn.folder, *(join(turn.folder, each.folder) for each in searches)]
    hits: defaultdict[str, list[str]] = defaultdict(list)
    plain = []
    for line in turn.output.replace("\r\n", "\n").split("\n"):
        hit = _SEARCH_HIT.match(line) if searches or turn.has_searched else None
        files = [path for folder in folders for path in tree.find(hit["path"], folder)] if hit else []
        if hit and files:
            hits[files[-1]].append(hit["rest"])
        else:
            plain.append(line)
    for path in dict.fromkeys([*named, *hits]):
        # Where a search prints a file's name before its lines, the other lines are not that search's.
        if path in (printed if path in hits else named):
            read = Step(step=number, path=path, tool=READ, is_final_context=True)
            yield from _with_lines(read, plain, tree)
        if path in hits:
            yield from _with_lines(Step(step=number, path=path, tool=SEARCH), hits[path], tree)


def _with_lines(step: Step, output: Sequence[str], tree: Tree) -> list[Step]:
    """The step once for each stretch of its file that the output shows."""
    ranges = shown_ranges(output, tree.text_of(step.path))
    if ranges is None:
        return []
    return [structs.replace(step, start_line=start, end_line=end) for start, end in ranges] or [step]
