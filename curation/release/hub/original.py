"""The releases that the original project publishes today."""

from msgspec import Struct

DATASET = "eyuansu71/agent_retrieval_bench"


class PublishedRelease(Struct, frozen=True):
    id: str
    samples: int | None
    description: str


POSITIVE = (
    PublishedRelease("v2_code2test", 106, "Given a change, find the tests that must change with it."),
    PublishedRelease("v2_comment2context", 80, "Given a review comment, find the other files that it needs."),
    PublishedRelease("v2_trace2code", 101, "Given a failure, find the source files at fault."),
    PublishedRelease("v2_edit2ripple", 58, "Given one edit, find the files that must follow it."),
)
CURRENT = (
    *POSITIVE,
    PublishedRelease("v2_abstention", 82, "Queries that no file of the repository answers."),
)
# These have no corpus of their own.
AUXILIARY = (
    PublishedRelease("v2_selective_retrieval_balanced", None, "As many samples with gold as without."),
    PublishedRelease("v2_selective_retrieval_natural", None, "All samples of the five, together."),
)
CURRENT_IDS = tuple(release.id for release in CURRENT)
