"""What a review comment asks for, by its wording. Wording ranks a comment; only its answer can make it a sample."""

import re
from collections.abc import Sequence

from curation.checks.reasons import Reason
from curation.mining.edits import distinctive, names_in
from curation.mining.text import word_count

_MIN_WORDS = 6
_NIT = re.compile(
    r"^.{0,40}\b(?:(?:micro|nano|tiny|super)?nits?\b|nit-?pick|nitty|typos?\b|style:|cosmetic)"
    r"|\b(?:whitespace|indentation|trailing (?:space|comma)"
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
    r"|instead|better|missing|(?:can|would|will) (?:you|we)|why not|(?:how|what) about|belongs?"
    r"|ought|maybe|perhaps|wrong|incorrect|breaks?|forgot|i'd|i would|(?:we|you) (?:can|have to|want)"
    r"|would be|(?:does|do|wo|is)n't)\b|(?:^|[.!:,] +)(?:also |and )?(?:add|remove|drop|move|rename|use|make"
    r"|update|change|keep|handle"
    r"|check|avoid|replace|extract|apply|do|call|return|test|cover|pass|reuse|split|fix|delete)\b",
    re.IGNORECASE | re.MULTILINE,
)
_FOR_TESTS = re.compile(
    r"\b(?:add|adding|need|needs|missing|write|writing|have|having|deserves?|lacks?|extend|no|worth|provide|include"
    r"|about|see|want|get|create)\b(?: +[\w'-]+){0,4}? +(?:(?:unit|j?unit-)?tests?|test-?cases?|coverage)\b"
    r"|\b(?:please|should|to|you|we|also) test (?:this|that|it|for|the)\b"
    r"|\b(?:be|is|are|isn't|not) (?:unit[ -])?(?:tested|covered by)\b|\buntested\b"
    r"|\btests?(?: cases?)? (?:for (?:this|that|these|it)\b|would be|please)|^\W*(?:unit )?tests?\?",
    re.IGNORECASE | re.MULTILINE,
)
_ELSEWHERE = re.compile(
    r"\b(?:(?:in|to|for|update|change|fix) (?:all )?(?:of )?(?:the )?other|same (?:for|in|change|fix)|elsewhere"
    r"|everywhere|throughout|as well|all (?:of )?the|callers?|call ?sites?|subclasses|implementations)\b",
    re.IGNORECASE,
)
_FOR_MOVE = re.compile(
    r"\b(?:mov(?:e|ed|ing)|belongs?|lives?|put|placed?|extract\w*|factor\w*|shared?|reus\w+|duplicat\w+"
    r"|(?:be|go|goes) (?:\w+ )?(?:in|into|on|to)|part of)\b",
    re.IGNORECASE,
)
_FOR_DECLARATION = re.compile(
    r"\b(?:const(?:ant)?|enum|helper|util\w*|method|func(?:tion)?|[gs]etter|accessor|config\w*|option|flag|setting"
    r"|interface|type|class|field|constructor|api|externali[sz]\w+|translat\w+|hard-?cod\w+)s?\b",
    re.IGNORECASE,
)
_FOR_NAME = re.compile(
    r"\b(?:(?:re)?nam(?:e[ds]?|ing)|call(?:ed|ing)?|typo|\w*spell\w*|prefix|suffix|confusing|misleading|camel\w*"
    r"|(?:upper|lower) ?case|(?:un)?export\w*|abbrev\w+|term|word\w*|consistent\w*)\b|\bs/\w|[-=]>",
    re.IGNORECASE,
)
_FOR_DOCS = re.compile(
    r"\b(?:add|adding|needs?|missing|write|leave|put|deserves?|update|fix|worth)\b(?: +[\w'`-]+){0,3}? +\W?"
    r"(?:todo|fixme|techdebt|(?:java|go)?docs?|docstring|documentation|comment|note)\b"
    r"|\b(?:please|should|you|we) document\b|@since|\bsince tag|@override|^\W*(?:java|go)doc\b",
    re.IGNORECASE,
)
_CONFIRMATION = re.compile(
    r"\b(?:done|fixed|added|addressed|updated|moved|renamed|changed|removed|good (?:catch|point|idea|call))\b",
    re.IGNORECASE,
)
# Before such a word, these make it tell of what was not done, of what was there before, or of what is to come.
_NO_DEED = re.compile(
    r"(?:\bnot|n['’]t|\bnever|\bnothing|\bcannot|\bwas|\bwere|\bbe)\b(?: +\w+){0,2} *$", re.IGNORECASE
)
_DENIAL = re.compile(rf"\W*not (?:yet )?{_CONFIRMATION.pattern}", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|\n")
_REFUSAL = re.compile(
    r"follow[- ]?up|\b(?:separate|another|future|later|next|different|subsequent) (?:pr|pull|cl|change|commit)\b"
    r"|\b(?:leave|leaving|keep|keeping) (?:it|this|that|them|as)\b|\bas[- ]is\b|\brather not\b|\bdisagree|\bwon't fix"
    r"|^\W*(?:no|nope|not really)\b|\bdon't think\b|\bintentional|\bon purpose|\bout of scope|\bfor now\b",
    re.IGNORECASE,
)
_INLINE_CODE = re.compile(r"`([^`\n]+)`")
# `name(`, `owner.name` and `Owner#name`.
_USED_AS_CODE = re.compile(r"\w+(?=\((?!s\)))|(?<=\w\w[.#])[A-Za-z_]\w+")
_PATH = re.compile(r"(?<![\w.-])[\w.-]++(?>(?:/[\w.-]*\w)+)")
_WORD = re.compile(r"\w+")
_QUOTE_OR_LINK = re.compile(r"^ ?>[^\n]*|https?://\S+", re.MULTILINE)
_CODE_BLOCK = re.compile(r"^\s*```.*?(?:```|\Z)", re.MULTILINE | re.DOTALL)


class CommentRequest:
    """What a reviewer asks for."""

    def __init__(self, text: str):
        prose = _own_words(text)
        # The identifiers that the comment uses, and those that only its code blocks do.
        self.names = names_used(text)
        self.names_in_code = distinctive(names_in(_CODE_BLOCK.findall(text))) - self.names
        # Every word outside code blocks, as it is written.
        self.words = set(_WORD.findall(prose))
        # What is written like a path, such as `shop/tax`.
        self.paths = set(_PATH.findall(prose))
        # It asks for a test.
        self.for_tests = bool(_FOR_TESTS.search(prose))
        # It asks for the same change in other places.
        self.for_elsewhere = bool(_ELSEWHERE.search(prose))
        # It asks that code be moved or shared.
        self.for_move = bool(_FOR_MOVE.search(prose))
        # It speaks of something that may have to be declared, such as a constant or a helper.
        self.for_declaration = bool(_FOR_DECLARATION.search(prose))
        # It speaks of what something is called.
        self.for_name = bool(_FOR_NAME.search(prose))
        # It asks for a comment, a TODO or documentation.
        self.for_docs = bool(_FOR_DOCS.search(prose))


def why_not_a_request(text: str) -> Reason | None:
    """Why the comment does not read like a request for a change, or None if it does."""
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


def names_used(text: str) -> set[str]:
    """The identifiers in a person's own sentences: what is quoted as code, used as code or spelled like it."""
    prose = _own_words(text)
    marked = [*_INLINE_CODE.findall(prose), *_USED_AS_CODE.findall(prose)]
    return names_in(marked) | distinctive(names_in([prose]))


def confirms(replies: Sequence[str]) -> bool:
    """Whether the author's last word on the request is that it was met."""
    return _last_stance(replies) is True


def declines(replies: Sequence[str]) -> bool:
    """Whether the author's last word on the request turns it down, or puts it off."""
    return _last_stance(replies) is False


def _last_stance(replies: Sequence[str]) -> bool | None:
    """A reply that confirms a part of the request confirms it, whatever it says of the rest."""
    for reply in reversed(replies):
        stances = set(map(_stance, _SENTENCE_END.split(_own_words(reply)))) - {None}
        if stances:
            return True in stances
    return None


def _stance(sentence: str) -> bool | None:
    deeds = [not _NO_DEED.search(sentence[: word.start()][-40:]) for word in _CONFIRMATION.finditer(sentence)]
    # "Done, and the rest in a follow-up" confirms. "Fixed in a follow-up" does not.
    opening = sentence.partition(",")[0]
    is_refused = _REFUSAL.search(opening if _CONFIRMATION.fullmatch(opening.strip()) else sentence)
    if is_refused or _DENIAL.match(sentence):
        return False
    return True if any(deeds) else None


def _own_words(text: str) -> str:
    """The comment without code blocks, quotations and links."""
    return _QUOTE_OR_LINK.sub(" ", _CODE_BLOCK.sub(" ", text)).strip()
