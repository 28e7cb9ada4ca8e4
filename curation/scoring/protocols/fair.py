"""What the task itself rules out is taken out for every system, so that none gains by knowing the task."""

from curation.languages.roles import Roles
from curation.samples.sample import Query
from curation.scoring.protocol import FAIR, Protocol


def is_eligible(query: Query, roles: Roles, path: str) -> bool:
    return roles(path) in query.task.gold_roles and path not in query.given_files


PROTOCOL = Protocol(
    name=FAIR,
    meaning="Given files and files of the wrong role are taken out of every ranking before it is cut.",
    is_eligible=is_eligible,
)
