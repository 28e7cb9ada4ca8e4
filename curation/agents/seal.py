"""A repository at the base commit from which the future cannot be reached."""

from dataclasses import dataclass
from pathlib import Path

from curation.repos.git import Repository, git
from curation.repos.patches import PRISTINE


@dataclass(frozen=True)
class SealedHistory:
    """A pack of exactly the objects that a commit reaches. Copying a clone and pruning it leaves too much."""

    commit: str
    pack: bytes
    # The edge of a shallow source.
    shallow: tuple[str, ...]

    @classmethod
    def of(cls, repository: Repository, revision: str) -> "SealedHistory":
        commit = repository.text("rev-parse", f"{revision}^{{commit}}")
        options = (
            "--revs",
            "--stdout",
            "--quiet",
            "--delta-base-offset",
            "--no-use-bitmap-index",
            "--missing=allow-any",
        )
        roots = repository.text("rev-list", "--max-parents=0", commit).split()
        shallow = tuple(root for root in roots if _names_a_parent(repository, root))
        pack = repository.run("pack-objects", *options, stdin=f"{commit}\n".encode())
        return cls(commit, pack, shallow)

    def unpack(self, folder: Path) -> None:
        hash_name = "sha1" if len(self.commit) == 40 else "sha256"
        git(
            "init",
            "--quiet",
            "--template=",
            "--initial-branch=main",
            f"--object-format={hash_name}",
            folder,
            env=PRISTINE,
        )
        if self.shallow:
            (folder / ".git/shallow").write_text("".join(f"{commit}\n" for commit in self.shallow))
        git("-C", folder, "config", "core.logAllRefUpdates", "false", env=PRISTINE)
        git("-C", folder, "index-pack", "--stdin", stdin=self.pack, env=PRISTINE)
        git("-C", folder, "update-ref", "refs/heads/main", self.commit, env=PRISTINE)
        git("-C", folder, "read-tree", "--reset", "-u", "HEAD", env=PRISTINE)


def _names_a_parent(repository: Repository, commit: str) -> bool:
    headers, _, _ = repository.text("cat-file", "commit", commit).partition("\n\n")
    return "\nparent " in headers
