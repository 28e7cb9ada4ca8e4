"""`arb roles`: what each file counts as, and why."""

from collections import Counter, defaultdict
from typing import Annotated

from typer import Argument

from curation.cli import options as opt
from curation.cli.output import print_json, print_table
from curation.core.errors import some


def roles(
    workspace: opt.Workspace,
    repo: Annotated[str, Argument(help="A path, a URL or owner/name.")],
    paths: Annotated[
        list[str] | None, Argument(help="Files, from the repository's top. Default: count all.")
    ] = None,
    name: opt.RepoName = None,
    as_json: opt.AsJson = False,
) -> None:
    """Show what a repository's files count as, and the rule that decided.

    Example: arb roles pallets/click src/click/testing.py
    """
    from curation.mining.repository import open_repositories

    [opened] = open_repositories([repo], workspace.finder, name=name)
    rulings = opened.rulings([path.removeprefix("./") for path in paths or ()])
    counts = dict(Counter(role for role, _ in rulings.values()).most_common())
    if as_json:
        files = {path: ruling._asdict() for path, ruling in rulings.items()}
        print_json({"repo": opened.name, "counts": counts, "files": files})
    elif paths:
        print_table(
            ("File", "Role", "Why"), [(path, role, f"It {rule}.") for path, (role, rule) in rulings.items()]
        )
    else:
        places = defaultdict[str, Counter[str]](Counter)
        for path, (role, _) in rulings.items():
            places[role]["".join(path.partition("/")[:2])] += 1
        rows = [
            (role, count, some((each for each, _ in places[role].most_common()), 5))
            for role, count in counts.items()
        ]
        note = (
            f"Name files to see why. `[roles]` in {opened.finder.settings_path(opened.name)} overrides this."
        )
        print_table(("Role", "Files", "Mostly in"), rows, opened.name, note)
