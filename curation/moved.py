"""The names that modules had in version 1.0.0. Importing one gives what the module of today holds."""

import importlib
import warnings
from importlib.machinery import ModuleSpec
from types import ModuleType

# Each former module, and where its contents are. Both are below `curation`.
MOVED: dict[str, tuple[str, ...]] = {
    "agents.seal": ("sandbox.sealed_history",),
    "core.recipe": ("workspace.recipe",),
    "core.workspace": ("workspace.version",),
    "repos.roles": ("languages.roles",),
    "execution": ("proving",),
    "execution.case": ("proving.case",),
    "execution.host": ("sandbox.host",),
    "execution.proof": ("proving.proof", "proving.minimising"),
    "execution.reproduce": ("proving.reproduce",),
    "execution.runner": ("proving.runner", "proving.results", "environments.ecosystem"),
    "execution.sandbox": ("sandbox.process",),
    "execution.testbed": ("proving.testbed",),
    "execution.tree": ("sandbox.tree",),
    "mining.history": ("mining.sources.history",),
    "mining.github": ("mining.sources.github",),
    **{
        f"mining.github.{name}": (f"mining.sources.github.{name}",)
        for name in ("changes", "client", "crawl", "landing", "raw")
    },
    **{
        f"release.{name}": (f"versions.{name}",)
        for name in ("admission", "freeze", "proposal_checks", "proposals", "selection", "splits")
    },
    **{
        f"release.{name}": (f"reports.{name}",)
        for name in ("assessment", "leaderboard", "licences", "markdown", "page")
    },
    "release.diff": ("versions.diff", "reports.release_notes"),
    "release.draft": ("campaigns.draft",),
    "release.reports": ("reports.result_files",),
    "release.tabular": ("reports.tables",),
}
_RENAMED = {
    "Application": "FreezeOptions",
    "Conditions": "SandboxOptions",
    "Plan": "ReproduceOptions",
    "Rigour": "ProofBudget",
    "Wishes": "ProposalOptions",
}


class MovedModules:
    """A finder and loader for Python's import system, which asks it only when no real module has the name."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if not name.startswith("curation.") or name.removeprefix("curation.") not in MOVED:
            return None
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """None asks for an ordinary, empty module."""

    def exec_module(self, module: ModuleType) -> None:
        homes = [f"curation.{home}" for home in MOVED[module.__name__.removeprefix("curation.")]]
        warnings.warn(f"{module.__name__} has moved to {homes[0]}", DeprecationWarning, stacklevel=2)
        contents = vars(module)
        for home in homes:
            for name, value in vars(importlib.import_module(home)).items():
                if not name.startswith("_") and not isinstance(value, ModuleType):
                    contents.setdefault(name, value)
        for former, present in _RENAMED.items():
            if present in contents:
                contents.setdefault(former, contents[present])
