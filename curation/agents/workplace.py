"""Where an agent works: a sealed tree, in the environment that proved the sample."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from msgspec import structs

from curation.core.files import remove
from curation.environments.ecosystem import Ecosystem
from curation.environments.native import NativeEcosystem
from curation.environments.plan import WHOLE_TREE, EnvironmentPlan, Repair
from curation.environments.store import open_environment
from curation.proving.case import Case
from curation.sandbox.process import Sandbox, SandboxOptions, scratch_folder
from curation.sandbox.sealed_history import SealedHistory
from curation.sandbox.tree import Files


@dataclass(frozen=True)
class TestEnvironment:
    ecosystem: Ecosystem
    plan: EnvironmentPlan
    # What the agent is shown once the install is done.
    base: Files

    @classmethod
    def of(cls, case: Case) -> "TestEnvironment | None":
        """The sample's environment, to be installed from the base commit and the fix's dependency files alone."""
        runner = case.new_runner()
        if runner is None:
            return None
        proving = runner.ecosystem
        needs = {path: file for path, file in case.failing_tree.items() if proving.is_dependency_file(path)}
        # The build files of C and C++ list the fix's own sources.
        if isinstance(proving, NativeEcosystem):
            needs = {}
        ecosystem = type(proving)(
            replace(proving.project, files={**case.base, **needs}), proving.folder, proving.tool
        )
        plan = case.recorded or ecosystem.first_plan()
        # What a proof leaves out of the tree would tell which tests count.
        return cls(ecosystem, structs.replace(plan, repairs=(*plan.repairs, Repair(WHOLE_TREE))), case.base)


@dataclass(frozen=True)
class Workplace:
    sandbox: Sandbox
    variables: Mapping[str, str] = field(default_factory=dict)
    # Paths in the tree that hold installed packages, which are no part of a patch.
    spared: Collection[str] = ()

    @property
    def tree(self) -> Path:
        return self.sandbox.folders["tree"]


@contextmanager
def open_workplace(
    history: SealedHistory | None, wanted: TestEnvironment | None, options: SandboxOptions
) -> Iterator[Workplace]:
    """Raises BrokenEnvironmentError. A shared environment may hold builds of the fix, so this one is new."""
    with scratch_folder() as scratch:
        if wanted is None:
            if history:
                history.unpack(scratch)
            yield Workplace(Sandbox({"tree": scratch}, options.isolated))
            return
        with open_environment(
            wanted.ecosystem, wanted.plan, options, lambda *_: None, private=scratch
        ) as environment:
            environment.show(wanted.base)
            environment.lay_out()
            # The install has had this folder, so git must not trust anything in it.
            remove(environment.checkout.root / ".git")
            if history:
                history.unpack(environment.checkout.root)
            yield Workplace(
                environment.sandbox("tests"), environment.variables("tests"), environment.checkout.spare
            )
