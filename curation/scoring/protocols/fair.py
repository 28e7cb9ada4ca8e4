"""What the task itself rules out is taken out for every system, so that none gains by knowing the task."""

from curation.languages.roles import Roles
from curation.samples.query import Query
from curation.scoring.rules import FAIR, ScoringProtocol


def is_eligible(query: Query, roles: Roles, path: str) -> bool:
    return roles(path) in query.task.gold_roles and path not in query.given_files


PROTOCOL = ScoringProtocol(
    name=FAIR,
    meaning="Supporting files count neither way. "
    "Files that the question gives, and files of another kind than it asks for, are taken out of every ranking.",
    is_eligible=is_eligible,
)
