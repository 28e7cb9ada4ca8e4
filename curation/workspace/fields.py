"""Field types that several of a workspace's files share. A description completes "<value> is not ..."."""

from typing import Annotated

from msgspec import Meta

Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(ge=1)]
Text = Annotated[str, Meta(min_length=1)]

# `$` alone would let a final line break through.
NAME_RULE = {
    "pattern": r"^[A-Za-z0-9][A-Za-z0-9_.+-]{0,79}$(?!\n)",
    "description": "a name of letters, digits and _ . + -",
}
REPO_RULE = {
    "pattern": r"^(?!\.+/)[A-Za-z0-9_.-]+/(?!\.+$)[A-Za-z0-9_.-]+$(?!\n)",
    "description": "a repository name of the form owner/name",
}
Name = Annotated[str, Meta(pattern=NAME_RULE["pattern"], description=NAME_RULE["description"])]
RepoName = Annotated[str, Meta(pattern=REPO_RULE["pattern"], description=REPO_RULE["description"])]
Sha256 = Annotated[
    str, Meta(pattern=r"^[0-9a-f]{64}$(?!\n)", description="a SHA-256 digest in lower-case hex")
]
CommitId = Annotated[
    str, Meta(pattern=r"^[0-9a-f]{7,64}$(?!\n)", description="a commit id in lower-case hex")
]
Day = Annotated[str, Meta(pattern=r"^\d{4}-\d\d-\d\d$", description="a date of the form YYYY-MM-DD")]
