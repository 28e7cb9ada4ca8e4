"""A project as a value, for what arb reads from a commit's files alone."""

from datetime import date

from curation.environments.project import Project
from curation.sandbox.tree import File


def project_of(texts, *changed, **more):
    files = {path: File(text.encode()) for path, text in texts.items()}
    return Project("acme/shop", files, list(changed), date(2025, 1, 1), date(2025, 1, 1), **more)
