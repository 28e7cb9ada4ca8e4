"""A project of which arb knows nothing. Its settings say all that is run, with the machine's own programs."""

from collections.abc import Iterator
from dataclasses import replace

from curation.environments.ecosystem import Ecosystem, Places
from curation.environments.failures import SetupFailure
from curation.environments.plan import EnvironmentPlan, Repair
from curation.environments.toolchains import Toolchain, ToolchainKind


class Plain(Ecosystem):
    name = "plain"
    toolchain = ToolchainKind(name="git", program="git", conda_package="git")
    dependency_files = (
        r"Gemfile(?:\.lock)?|[^/]*\.gemspec|composer\.(?:json|lock)|[^/]*\.csproj|packages\.lock\.json"
    )
    install_example = 'install = ["bundle install"]'

    def toolchain_choices(self) -> list[str]:
        return [""]

    def toolchains(self, plan: EnvironmentPlan) -> list[Toolchain]:
        # The versions of the programs that the settings call are not known, and git's does not matter.
        return [replace(self.toolchain.get(""), name="", version="")]

    def install_steps(self, plan: EnvironmentPlan, toolchain: Toolchain) -> list[str]:
        return []

    def variables(self, plan: EnvironmentPlan, places: Places, toolchain: Toolchain) -> dict[str, str]:
        """The home folder is new for every command, so the usual installers are given a place that lasts."""
        if not plan.settings.install:
            return {}
        return {"BUNDLE_PATH": f"{places.env}/gems", "NUGET_PACKAGES": f"{places.env}/nuget"}

    def repairs(self, plan: EnvironmentPlan, failure: SetupFailure) -> Iterator[Repair]:
        yield from ()


ECOSYSTEM = Plain
