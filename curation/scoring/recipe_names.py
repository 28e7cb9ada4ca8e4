"""A recipe whose tasks, shortcuts and protocol are known ones. The registries lie above `workspace`."""

from collections.abc import Collection, Iterable

from curation.core.toml import setting_error
from curation.samples.task import tasks
from curation.scoring.rules import protocols
from curation.scoring.shortcut import shortcuts
from curation.workspace.recipe import Recipe, load_recipe
from curation.workspace.version import Version


def load_checked_recipe(version: Version) -> Recipe:
    recipe = load_recipe(version)
    current_tasks = [task.name for task in tasks().values() if not task.retired]
    _require_known(recipe, "targets", recipe.targets, current_tasks)
    _require_known(
        recipe, "proof", recipe.proof, [name for name in current_tasks if tasks()[name].can_be_proven]
    )
    _require_known(recipe, "protocol", filter(None, [recipe.protocol]), protocols())
    caps = recipe.balance.max_shortcut_share
    if isinstance(caps, dict):
        _require_known(recipe, "balance.max_shortcut_share", caps, shortcuts())
    if isinstance(recipe.balance.max_repo_share, dict):
        _require_known(recipe, "balance.max_repo_share", recipe.balance.max_repo_share, current_tasks)
    for entry in recipe.repos:
        _require_known(recipe, "repos.tasks", entry.tasks, current_tasks)
    return recipe


def _require_known(recipe: Recipe, field: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise setting_error(recipe.path, field, f"{name!r} is not one of {', '.join(known)}")
