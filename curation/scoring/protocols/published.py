"""The rules of Agent Retrieval Bench's leaderboard."""

from curation.scoring.rules import PUBLISHED, ScoringProtocol

PROTOCOL = ScoringProtocol(
    name=PUBLISHED,
    meaning="Each ranking is scored as it is, so a system gains by knowing which kind of file is wanted.",
)
