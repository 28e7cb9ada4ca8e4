"""Opens a growth's repositories. A clone may have moved since the last run, and arb has kept a copy of it."""

from pathlib import Path

from curation.core.errors import DataError
from curation.core.journal import Journal
from curation.core.jsonl import digest
from curation.core.progress import notice
from curation.repos.finder import RepoFinder
from curation.repos.naming import NamedRepository, open_repository


def open_or_kept(
    typed: str, name: str | None, finder: RepoFinder, journal: Journal, *, update: bool
) -> NamedRepository:
    key = digest(["clone", typed, name])
    earlier = journal.results.get(key)
    is_there = Path(typed).expanduser().exists()
    if earlier and not is_there and (kept := finder.get_offline(earlier["name"])):
        notice(f"{typed} is gone, so its copy at {kept.git_dir} is used.")
        return NamedRepository(earlier["name"], kept, finder, earlier["folder"])
    opened = open_repository(typed, finder, name=name)
    if update and not Path(typed).expanduser().is_dir():
        try:
            opened.finder.follow_remote(opened.name, update=True)
        except DataError as error:
            notice(f"{opened.name} is mined as it was: {error.cause}")
    place = {"name": opened.name, "folder": opened.folder}
    if is_there and place != earlier:
        journal.add(key, place)
    return opened
