"""An issue, and the query that it makes."""

from dataclasses import dataclass
from datetime import datetime

from curation.checks.leaks import gold_named
from curation.mining.text import clean_text, clean_title
from curation.samples.sample import Sample
from curation.samples.written import Written

# Reports hold programs and their output, and so are longer than descriptions of changes.
_MAX_BODY_CHARS = 10_000
_MAX_BLOCK_LINES = 120


@dataclass(frozen=True, kw_only=True)
class Issue:
    """A report or a request that a change resolves."""

    title: str
    body: str
    written: Written
    url: str = ""
    created_at: datetime | None = None


def issue_query(issue: Issue) -> dict[str, str]:
    """The query of an issue2code sample. A patch that the reporter proposed is taken out."""
    body = clean_text(issue.body, max_chars=_MAX_BODY_CHARS, max_block_lines=_MAX_BLOCK_LINES)
    return {"title": clean_title(issue.title), "body": body}


def tag_if_gold_is_named(sample: Sample) -> Sample:
    """Real reports often name the file at fault. The tag lets such a sample pass the rules."""
    if not gold_named(sample):
        return sample
    return sample.updated(metadata={"evidence": {**sample.evidence, "names_gold": True}})
