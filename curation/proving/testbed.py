"""A place to run one project's tests on many variants of its tree."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Self

from curation.checks.reasons import Reason
from curation.environments.environment import Environment, Purpose
from curation.environments.plan import EnvironmentPlan
from curation.environments.project import Project
from curation.environments.store import open_environment
from curation.proving.colours import readable
from curation.proving.results import Results
from curation.proving.runner import Runner, TestCommand
from curation.sandbox.process import Finished, SandboxOptions
from curation.sandbox.tree import File, Files

# How often the tests are started again after a crash, in one run.
_MAX_RESTARTS = 30
_MAX_LOG_CHARS = 500_000
_TIMES_SLOWER = 5
# The runner, the environment's plan, the tree and the command.
_RunKey = tuple[Runner, str, frozenset[tuple[str, File]], str]


class CannotRunError(Exception):
    """The tests gave no answer."""

    def __init__(self, reason: Reason, detail: str = ""):
        super().__init__(f"{reason}: {detail}")
        self.reason = reason
        self.detail = detail


@dataclass(frozen=True)
class Log:
    """One command that was run, and all that it printed."""

    purpose: Purpose
    text: str
    seconds: float


class Testbed:
    def __init__(self, runner: Runner, options: SandboxOptions, logs: list[Log] | None = None):
        self.runner = runner
        self.options = options
        self.logs = [] if logs is None else logs
        self._held = ExitStack()
        self._environment: Environment | None = None
        self._slowest = 0.0
        # What each command gave on each tree, in order, and how many of those the proof at hand has taken.
        self._runs: defaultdict[_RunKey, list[Results]] = defaultdict(list)
        self._taken: Counter[_RunKey] = Counter()

    def __enter__(self) -> Self:
        self.rewind()
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    @property
    def environment(self) -> Environment:
        if self._environment is None:
            raise RuntimeError("no environment is in use")
        return self._environment

    def use(self, plan: EnvironmentPlan, fixed: Files) -> None:
        """Change to the plan's environment, and find the tests there. Raises BrokenEnvironmentError."""
        self._held.close()
        self._environment = None
        self.logs.append(Log("install", f"Environment: {plan}\n", 0))
        opening = open_environment(self.runner.ecosystem, plan, self.options, self._keep_log)
        self._environment = self._held.enter_context(opening)
        self._environment.show(fixed)
        self.runner.find_tests(self._environment)

    def rewind(self) -> None:
        """Lets the runs so far serve once more. Between two calls no run counts twice, so a repeat is a real one."""
        self._taken.clear()

    @contextmanager
    def focused_on(self, project: Project) -> Iterator[None]:
        """Within the block, the tests are those of `project`, in the environment that is in use."""
        own = self.runner
        try:
            if project != own.project:
                # A runner remembers what its runs have shown, so the same tests get the same one.
                known = (runner for runner, *_ in self._runs if runner.project is project)
                self.runner = next(known, None) or own.for_other_tests(project)
                self.runner.find_tests(self.environment)
            yield
        finally:
            self.runner = own

    def run(
        self,
        files: Files,
        only: Sequence[str] = (),
        expected: Collection[str] = (),
        *,
        patience: float = math.inf,
    ) -> Results:
        """Run the tests, or `only` these. After a crash, those that it hid are run too, `expected` ones among them.

        They are stopped `patience` seconds after they have taken several times as long as the slowest earlier run.
        """
        seconds = patience + _TIMES_SLOWER * self._slowest
        return self._completed(files, self._run_once(files, only, seconds), set(only or expected), seconds)

    def run_edited(self, files: Files) -> Results:
        """Run the tests that the change adds or edits. Where the runner cannot tell which, nothing is run."""
        results = Results()
        for command in self.runner.edited_commands(self.environment):
            results += self._run_command(files, command, math.inf)
        return self._completed(files, results, set(), math.inf)

    def _completed(self, files: Files, results: Results, wanted: set[str], seconds: float) -> Results:
        batches = _batches_after(results, wanted)
        for _ in range(_MAX_RESTARTS):
            if not batches:
                break
            batch = sorted(test for test in batches.pop() if not results.has_result(test))
            if batch:
                again = self._run_once(files, batch, seconds)
                results += again
                batches += _batches_after(again, set(batch))
        return results

    def shown_command(self, only: Sequence[str]) -> str:
        """The command that runs these tests, as a developer would type it."""
        commands = [
            *self._own_builds(),
            *(command.shown for command in self.runner.commands(self.environment, only)),
        ]
        if len(commands) == 1:
            return commands[0]
        return "; ".join(f"({command})" if command.startswith("cd ") else command for command in commands)

    def _run_once(self, files: Files, only: Sequence[str], seconds: float) -> Results:
        results = Results()
        for command in self.runner.commands(self.environment, only):
            results += self._run_command(files, command, seconds)
        # One test was run, and the process died: that is its failure.
        if results.cut_short and len(only) == 1:
            fatal = [test for test in (*only, *results.running) if test not in results.passed]
            results += Results(passed=dict.fromkeys(fatal, False))
        return results

    def _run_command(self, files: Files, command: TestCommand, seconds: float) -> Results:
        key = (self.runner, str(self.environment.plan), frozenset(files.items()), repr(command))
        if self._taken[key] == len(self._runs[key]):
            self._runs[key].append(self._new_run(files, command, seconds))
        self._taken[key] += 1
        return self._runs[key][self._taken[key] - 1]

    def _new_run(self, files: Files, command: TestCommand, seconds: float) -> Results:
        environment = self.environment
        environment.show(files)
        own_builds = [f"({step}\n)" for step in self._own_builds()]
        built = environment.build(" && ".join([*own_builds, f"({command.build})"])) if command.build else None
        if built and built.failed:
            finished = built
        else:
            script = " && ".join(
                [*own_builds, f"{{ {command.script}\n}}"] if own_builds and not built else [command.script]
            )
            finished = environment.shell("tests", script, command.helper_files, seconds)
            self._slowest = max(self._slowest, finished.seconds)
        if finished.stopped:
            raise CannotRunError(Reason(finished.stopped), f"stopped after {finished.seconds:.0f} s")
        printed = readable(finished.output)
        if finished is built:
            results = Results(output=printed, unloaded=frozenset([command.scope]), is_compile_error=True)
        else:
            results = self.runner.read(environment, command, replace(finished, output=printed))
        # Where nothing ran, a build that failed is the likelier cause.
        output = ("" if results.passed else environment.build_failure) + results.output
        return replace(
            results,
            output=self._relative(output),
            summary=self._relative(results.summary),
            seconds=finished.seconds,
        )

    def _relative(self, text: str) -> str:
        tree = self.environment.places.tree
        return text.replace(f"file://{tree}/", "").replace(f"{tree}/", "").replace(tree, ".")

    def _own_builds(self) -> list[str]:
        return self.runner.project.settings.build or []

    def _keep_log(self, purpose: Purpose, script: str, finished: Finished) -> None:
        output = finished.output
        if len(output) > _MAX_LOG_CHARS:
            half = _MAX_LOG_CHARS // 2
            output = f"{output[:half]}\n[{len(output) - 2 * half:,} characters left out]\n{output[-half:]}"
        ending = finished.stopped or f"exit status {finished.exit_code}"
        self.logs.append(
            Log(
                purpose,
                f"$ {script}\n{output}\n[{ending} after {finished.seconds:.1f} s]\n",
                finished.seconds,
            )
        )


def _batches_after(results: Results, wanted: set[str]) -> list[list[str]]:
    """What to run next after a crash, the last first: each suspect alone, and then the tests that were waiting."""
    if not results.cut_short:
        return []
    left = sorted(test for test in wanted | results.waiting | results.running if not results.has_result(test))
    suspects = [test for test in left if test in results.running]
    if not suspects and not results.passed:
        # Nothing says which test it was, so halving finds out.
        middle = len(left) // 2
        return [left[middle:], left[:middle]]
    return [[test for test in left if test not in suspects], *([test] for test in reversed(suspects))]
