"""A repository at the base commit from which the future cannot be reached."""

from dataclasses import dataclass
from pathlib import Path

from curation.repos.git import Repository, git, stdin_lines
from curation.repos.patches import PRISTINE

BRANCH = "refs/heads/main"
_PACK_OPTIONS = (
    "--revs",
    "--stdout",
    "--quiet",
    "--delta-base-offset",
    "--no-use-bitmap-index",
    "--missing=allow-any",
)


@dataclass(frozen=True)
class SealedHistory:
    """A pack of exactly the objects that a commit reaches. Copying a clone and pruning it leaves too much."""

    commit: str
    pack: bytes
    # The edge of a shallow source.
    shallow: tuple[str, ...]

    @classmethod
    def of(cls, repository: Repository, revision: str, *, beyond: str | None = None) -> "SealedHistory":
        """Pack what the revision reaches, without what its ancestor `beyond` does."""
        commit = repository.text("rev-parse", f"{revision}^{{commit}}")
        revisions = [commit, f"^{beyond}"] if beyond else [commit]
        roots = repository.text("rev-list", "--max-parents=0", *revisions).split()
        shallow = tuple(root for root in roots if _names_a_parent(repository, root))
        return cls(
            commit, repository.run("pack-objects", *_PACK_OPTIONS, stdin=stdin_lines(revisions)), shallow
        )

    @classmethod
    def of_depth_one(cls, repository: Repository, commit: str) -> "SealedHistory":
        """Pack the commit and its files, and nothing before it."""
        revisions = stdin_lines([f"--shallow {commit}", commit])
        return cls(commit, repository.run("pack-objects", *_PACK_OPTIONS, stdin=revisions), (commit,))

    def unpack(self, folder: Path) -> None:
        """Make a new repository of it, with a working tree."""
        create_repository(folder, like=self.commit)
        self.add_to(folder)
        git("-C", folder, "update-ref", BRANCH, self.commit, env=PRISTINE)
        git("-C", folder, "read-tree", "--reset", "-u", "HEAD", env=PRISTINE)

    def add_to(self, folder: Path) -> str:
        """Add the objects to a repository. Returns the name of their pack."""
        if self.shallow:
            with (folder / ".git/shallow").open("a") as edge:
                edge.writelines(f"{commit}\n" for commit in self.shallow)
        _, name = git("-C", folder, "index-pack", "--stdin", stdin=self.pack, env=PRISTINE).decode().split()
        return f"pack-{name}"


def create_repository(folder: Path, *, like: str) -> None:
    """An empty repository that keeps no reflog, and whose ids are of the same kind as the commit `like`."""
    hash_name = "sha1" if len(like) == 40 else "sha256"
    options = ("--quiet", "--template=", "--initial-branch=main", f"--object-format={hash_name}")
    git("init", *options, folder, env=PRISTINE)
    git("-C", folder, "config", "core.logAllRefUpdates", "false", env=PRISTINE)


def _names_a_parent(repository: Repository, commit: str) -> bool:
    headers, _, _ = repository.text("cat-file", "commit", commit).partition("\n\n")
    return "\nparent " in headers
