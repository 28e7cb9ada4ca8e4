"""An edit's ripple is the least of the change that mends what the edit alone breaks."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass

from msgspec import structs

from curation.checks.reasons import Reason
from curation.languages.file_kinds import Role
from curation.proving.case import Case, Sides, is_dependency_file
from curation.proving.checker import checkers_for
from curation.proving.comparing import Comparison
from curation.proving.minimising import Minimised, needed_hunks, smallest
from curation.proving.outcomes import Proof
from curation.proving.related_tests import holds_tests, related_tests
from curation.proving.repairing import Repairer
from curation.proving.results import Results
from curation.proving.runner import Runner, runner_for, why_no_runner
from curation.proving.screening import DecidingTests
from curation.proving.task_proof import ChangeUnderTest, joined, proof_by
from curation.proving.testbed import CannotRunError, Testbed
from curation.repos.diffs import FileChange, Hunk, parse_hunks
from curation.repos.inline_tests import may_hold_tests
from curation.sandbox.tree import Edits, Files, edited, with_hunks

_MOST_UNTOUCHED_TESTS = 4
# Each costs a run or two, so more than these are applied or left out together.
_MOST_OWN_HUNKS = 6


@dataclass(frozen=True, eq=False)
class _Part:
    """Some of the change, which is applied or left out as one."""

    edits: Edits
    # The file that is gold if the part is needed. New files, data and the rest of the anchor's file cannot be.
    file: FileChange | None = None
    # In place of edits, a further hunk of the anchor's file.
    hunk: Hunk | None = None


def prove_ripple(
    change: ChangeUnderTest, path: str, diff: str, *, can_be_gold: Container[str] | None = None
) -> Proof:
    """The anchor is what the change does to the file in the lines of the diff. By default all existing code can be gold."""
    ripple = _Ripple(change, path, diff, can_be_gold)
    lost = []
    for runner in ripple.runners():
        try:
            with Testbed(runner, change.options.sandbox, change.logs) as bed:
                ripple.follow(bed)
        except CannotRunError as error:
            # Without its tests, a proof would call files supporting of which it knows nothing.
            if not runner.is_checker and error.reason is not Reason.NO_RUNNER and ripple.has_undecided_files:
                raise
            lost.append(error)
    if ripple.proofs:
        others = [each for each in change.case.changes if each != ripple.anchor and not each.is_added]
        return joined(ripple.proofs, (each.old_path for each in others))
    if lost:
        raise lost[-1]
    if not ripple.has_run:
        raise CannotRunError(Reason.NO_RUNNER, why_no_runner(change.case.base))
    if ripple.needed:
        raise CannotRunError(
            Reason.NO_BREAK, "what the anchor breaks is mended without another existing file"
        )
    raise CannotRunError(Reason.NO_BREAK, "the anchor's edit alone breaks nothing that was run")


class _Ripple:
    """Adds to the anchor's edit what one tool after another needs, until none finds anything broken."""

    def __init__(self, change: ChangeUnderTest, path: str, diff: str, can_be_gold: Container[str] | None):
        self._case = case = change.case
        self._options = change.options
        self.anchor, self._shown, own_parts = _anchor(case, path, diff)
        # Like packages, what says which to install is the same in every run.
        lists = [each for each in case.changes if is_dependency_file(each.path) and each != self.anchor]
        self._base = edited(case.base, case.edits(lists))
        others = [each for each in case.changes if each not in lists and each != self.anchor]
        self._parts = [
            part for part in _parts(case, others, own_parts, can_be_gold) if part.edits or part.hunk
        ]
        self.needed: list[_Part] = []
        self.proofs: list[Proof] = []
        self.has_run = False

    @property
    def has_undecided_files(self) -> bool:
        return any(part.file for part in self._parts if part not in self.needed)

    def runners(self) -> Iterator[Runner]:
        """Builds and type checks come first, since what does not build hides what else the tests would show."""
        case = self._case
        kept = [each for each in case.changes if each.is_edit and each.path == each.old_path]
        sources = [each for each in kept if case.roles(each.path) is Role.SOURCE]
        paths = sorted((each.path for each in sources), key=lambda path: path != self.anchor.path)
        yield from checkers_for(case.project(self._base, paths, {}))
        nearness = related_tests(case, sources)
        touched = [path for path in nearness if path in case.changed_tests]
        untouched = [path for path, near in nearness.items() if near and path not in touched]
        tests = [*touched, *untouched[:_MOST_UNTOUCHED_TESTS]] or list(nearness)[:_MOST_UNTOUCHED_TESTS]
        inline = [path for path in paths if may_hold_tests(path) and holds_tests(path, case.base[path])]
        tests += [path for path in inline if path in case.test_hunks or not tests]
        if tests and (runner := runner_for(case.project(self._base, tests, {}))):
            yield runner

    def follow(self, bed: Testbed) -> None:
        if len(self.needed) == len(self._parts):
            return
        next(Repairer(bed, self._case, lambda: self._try(bed), retry=self._options.retry).working_runs())
        self.has_run = True
        # The trial has made the first of these runs.
        bed.rewind()
        while len(self.needed) < len(self._parts) and (broken := self._broken(bed)):
            self._mend(bed, broken)

    def _try(self, bed: Testbed) -> Results:
        """What fails at the base too is no concern of the proof, as long as something passes."""
        results = bed.run(self._tree(self.needed))
        if not results.is_clean:
            results = bed.run(self._base)
        return Results(dict.fromkeys(results.passing, True)) if results.passing else results

    def _broken(self, bed: Testbed) -> Comparison | None:
        """Finds what fails now, though it passes at the base and with the whole change."""
        now = bed.run(self._tree(self.needed))
        if now.is_clean and now.is_whole:
            return None
        suspects = now.failed if bed.runner.is_checker else ()
        broken = set(filter(now.has_failed, bed.run(self._base, sorted(suspects)).passing))
        if not broken:
            return None
        after = bed.run(self._case.fixed_tree, sorted(suspects))
        return Comparison(broken & after.passing, after, [now]) if broken & after.passing else None

    def _mend(self, bed: Testbed, broken: Comparison) -> None:
        case = self._case
        tests = DecidingTests(
            bed, Sides(self._tree(self.needed), case.fixed_tree), broken, self._options.repeats
        )
        tests.repeat_with_fix()
        tests.failure()
        left = [part for part in self._parts if part not in self.needed]
        mending = smallest(left, lambda parts: tests.pass_on(self._tree([*self.needed, *parts])))
        if files := [part.file for part in mending if part.file]:
            tree = self._tree([*self.needed, *mending])
            hunks = needed_hunks(case, tree, files, tests.pass_once, self._options.hunk_runs)
            # Such a file is needed for the tests that stand inside it.
            inline = [
                (file, hunk)
                for file in files
                if not case.hunks.get(file.path)
                for hunk in case.test_hunks.get(file.path, ())
            ]
            paths = [file.old_path for file in files]
            proof = proof_by(bed, tests, paths, Minimised([*hunks.parts, *inline], hunks.is_minimal))
            how = f"{bed.runner.name} fails without it"
            self.proofs.append(structs.replace(proof, shown_by=dict.fromkeys(paths, how)))
        self.needed += mending

    def _tree(self, parts: Sequence[_Part]) -> Files:
        case, path = self._case, self.anchor.old_path
        hunks = [*self._shown, *(part.hunk for part in parts if part.hunk)]
        anchored = {path: with_hunks(case.base[path], case.new[self.anchor.path], hunks)}
        return edited(self._base, anchored, *(part.edits for part in parts))


def _anchor(case: Case, path: str, diff: str) -> tuple[FileChange, list[Hunk], list[_Part]]:
    """Returns the file that the query shows, those of its hunks that lie in the shown lines, and the rest of it."""
    file = next((each for each in case.changes if each.old_path == path and each.path in case.hunks), None)
    if file is None:
        raise CannotRunError(Reason.MALFORMED, f"the change does not edit the anchor file {path}")
    every = [*case.hunks[file.path], *case.test_hunks.get(file.path, ())]
    shown = [range(hunk.old_start - 1, hunk.old_start + hunk.old_count + 1) for hunk in parse_hunks(diff)]
    inside = [hunk for hunk in every if any(hunk.old_start in lines for lines in shown)] or every
    rest = [_Part({}, hunk=hunk) for hunk in every if hunk not in inside]
    is_one_part = file.path != file.old_path or len(rest) > _MOST_OWN_HUNKS
    return file, inside, [_Part(case.edits([file]))] if is_one_part else rest


def _parts(
    case: Case, others: Sequence[FileChange], own_parts: Sequence[_Part], can_be_gold: Container[str] | None
) -> list[_Part]:
    """What cannot be gold comes first, and so is taken out first."""
    code = [each for each in others if case.roles(each.old_path) in (Role.SOURCE, Role.TEST)]
    new = [
        each
        for each in code
        if each.is_added or (can_be_gold is not None and each.old_path not in can_be_gold)
    ]
    return [
        _Part(case.edits([each for each in others if each not in code])),
        _Part(case.edits([each for each in new if case.is_test(each.path)])),
        *(_Part(case.edits([each])) for each in new if not case.is_test(each.path)),
        *own_parts,
        *(_Part(case.edits([each]), each) for each in code if each not in new),
    ]
