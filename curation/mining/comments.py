"""What a review comment asks for, by its wording."""

import re
from dataclasses import dataclass

from curation.checks.reasons import Reason
from curation.mining.edits import distinctive, names_in
from curation.mining.text import word_count

_MIN_WORDS = 6
_NIT = re.compile(
    r"^.{0,40}\b(?:\w*nits?\b|nit-?pick|nitty|typos?\b|style:|cosmetic)|\b(?:whitespace|indentation|trailing (?:space|comma)"
    r"|extra spaces?|newline at|blank line|empty line|spelling|grammar)",
    re.IGNORECASE,
)
_APPROVAL = re.compile(
    r"^\W*(?:lgtm|(?:ut|t|re-?)?ack\b|looks (?:good|great|fine)|nice\b|thanks|thank you|great\b)",
    re.IGNORECASE,
)
_DISCLAIMER = re.compile(
    r"nothing to do|no (?:action|change)s? (?:is |are )?(?:needed|required|necessary)|just (?:wanted to|a note|noting)"
    r"|note to (?:self|(?:other )?reviewers)|never ?mind|follow-?up|(?:separate|another|future|later) (?:pr|pull)",
    re.IGNORECASE,
)
_REQUEST = re.compile(
    r"\?|\b(?:should|shouldn't|could|please|needs?|must|let's|consider|suggest|recommend|prefer|rather"
    r"|instead|better|missing"
    r"|ought|maybe|perhaps|wrong|incorrect|breaks?|forgot|i'd|i would|(?:we|you) (?:can|have to|want)"
    r"|would be|(?:does|do|wo|is)n't)\b|(?:^|[.!:,] +)(?:also |and )?(?:add|remove|drop|move|rename|use|make"
    r"|update|change|keep|handle"
    r"|check|avoid|replace|extract|apply|do|call|return|test|cover|pass|reuse|split|fix|delete)\b",
    re.IGNORECASE | re.MULTILINE,
)
_FOR_TESTS = re.compile(
    r"\b(?:add|adding|need|needs|missing|write|have|deserves?|lacks?|update|extend|with|no|worth)\b"
    r"[^.?!\n]{0,50}\b(?:tests?|coverage)\b"
    r"|\btest (?:this|that|it|for)\b|\b(?:be|is|isn't|not) (?:tested|covered)\b|\buntested\b",
    re.IGNORECASE,
)
_ELSEWHERE = re.compile(
    r"\b(?:the other|other \w+s\b|the same|same (?:for|in|change)|elsewhere|everywhere|as well"
    r"|all (?:of )?the|callers?|call sites?)\b",
    re.IGNORECASE,
)
_INLINE_CODE = re.compile(r"`([^`\n]+)`")
_CODE_QUOTE_OR_LINK = re.compile(r"^\s*```.*?(?:```|\Z)|^>[^\n]*|https?://\S+", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class CommentRequest:
    """What a reviewer asks for."""

    # The identifiers that the comment uses.
    names: frozenset[str]
    # It asks for a test.
    for_tests: bool
    # It asks for the same change in other places.
    for_elsewhere: bool


def why_not_a_request(text: str) -> Reason | None:
    """The reason to drop a comment, or None if it asks for a change."""
    prose = _own_words(text)
    if _NIT.search(prose):
        return Reason.NIT
    if _APPROVAL.match(prose) and not _REQUEST.search(prose):
        return Reason.APPROVAL
    if word_count(prose) < _MIN_WORDS:
        return Reason.TOO_LITTLE_TEXT
    if _DISCLAIMER.search(prose) or not _REQUEST.search(prose):
        return Reason.ASKS_NOTHING
    return None


def read_request(text: str) -> CommentRequest:
    prose = _own_words(text)
    names = names_in(_INLINE_CODE.findall(prose)) | distinctive(names_in([prose]))
    return CommentRequest(
        names=frozenset(names),
        for_tests=bool(_FOR_TESTS.search(prose)),
        for_elsewhere=bool(_ELSEWHERE.search(prose)),
    )


def _own_words(text: str) -> str:
    """The comment without code blocks, quotations and links."""
    return _CODE_QUOTE_OR_LINK.sub(" ", text).strip()
