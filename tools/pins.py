"""The public repositories that weights are fitted on and figures are measured on, each at one commit."""

import os
import tomllib
from pathlib import Path

from curation.core.files import atomic_folder, locked
from curation.repos.finder import RepoFinder, folder_name
from curation.repos.git import Repository, git

PROJECT = Path(__file__).resolve().parent.parent
PINS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
# Taken before `pinned` points ARB_REPOS elsewhere.
_USERS_OWN = RepoFinder.configured()
_CLONES = PROJECT / "work/pinned"
_BRANCH = "refs/heads/pinned"


def pinned(*names):
    """Returns the names. From now on arb finds each with its history ending at the pin, and with no settings."""
    for name in names:
        path = _CLONES / f"{folder_name(name)}.git"
        with locked(path):
            if not path.exists():
                source = _USERS_OWN.get(name, [PINS[name]])
                with atomic_folder(path) as scratch:
                    git("clone", "--quiet", "--mirror", source.git_dir, scratch)
                    Repository(scratch).run("config", "--remove-section", "remote.origin")
            Repository(path).run("update-ref", _BRANCH, PINS[name])
            Repository(path).run("symbolic-ref", "HEAD", _BRANCH)
    os.environ["ARB_REPOS"] = str(_CLONES)
    return names


def repository(name):
    return RepoFinder.configured().get(*pinned(name))


def read_file(name, path, commit=None):
    commit = commit or PINS[name]
    return _USERS_OWN.get(name, [commit]).read_file(commit, path)
