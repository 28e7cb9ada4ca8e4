"""What a change's own words say goes wrong or is wanted, without what they say of the cure. Words are read as English."""

import re
from collections.abc import Iterator

from curation.mining.issues import Issue
from curation.mining.text import resolved_issue_title, telling_words
from curation.samples.written import Written

_MIN_TELLING_WORDS = 3


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})\b", re.IGNORECASE)


# What is seen of a program as it runs.
_FAILURE = _words(
    r"crash\w*|panic\w*|segfault\w*|segv|segmentation fault|hangs?|deadlock\w*|leak\w*|overflow\w*|corrupt\w*"
    r"|fail(?:s|ed|ures?)?|breaks|broke|throws|raises|loses|ignores|false (?:posi|nega)tives?|infinite|regress\w+"
    r"|(?:is|are|was|were|gets?|being) (?:\w+ly )?(?:lost|ignored|dropped|truncated|missing|wrong|broken|thrown|raised)"
    r"|does(?: not|n't)|not work\w*"
)
_CONDITION = _words(r"when(?:ever)?|while \w+ing|if (?:an?|the|there|it|no)")
# These speak of a fault too, but as often of one in a comment or a test.
_COMPLAINT = _words(
    r"(?<!an )errors?|(?:an |\w+)(?:error|exception)|incorrect\w*|wrong\w*|unexpected\w*|spurious\w*|silently|broken"
    r"|cannot|unable|impossible|(?:ca|could|did|is|was|are|were|wo|would)n't|(?:could|did|is|was|are|were|would) not"
    r"|never|(?:is|was|with|had|has) no|too \w+|slow\w*|twice|instead of|even (?:though|if|when)|out.of.bounds"
    r"|caus(?:es|ed|ing)|result(?:s|ed|ing) in|currently|previously|used to be|should|would be (?:nice|useful)"
)
_FIX = _words(r"(?:bug ?)?fix(?:e[sd])?|(?:re)?solve[sd]?|correct(?:s|ed)?|prevent(?:s|ed)?|do(?: not|n't)")
_WISH = _words(
    r"(?:support|allow|accept|reject|permit|honou?r|respect|preserve|tolerate|handle)(?:s|d|ed)?|let(?!')|speed up"
    r"|(?:add|implement|introduce)(?:s|ed)? (?:(?:a )?new|.{0,60}\b(?:support|ability|option|flag|setting|command)s?)"
)
# Verbs for what is done to code.
_EDIT = _words(
    r"(?:add|adjust|assert|call|cast|change|check|clean|delete|document|extract|guard|implement|initiali[sz]e|inline"
    r"|introduce|modify|move|pass|refactor|remove|rename|replace|reuse|rework|rewrite|simplify|switch|test|update"
    r"|use|wrap)(?:s|d|ed)?"
)
# An order of another kind, as in "Copy the value". In a description it is the cure; in a title it may be a wish.
_ORDER = _words(
    r"(?:avoid|convert|defer|drop|ensure|improve|keep|make|only|restore|return|set|skip|split|stop|store)(?:s|d|ed)?"
    r"|(?!(?:if|when|with|without|for|in|on|at|as|but|and|so|since|because|after|before|once|while|under|inside|from"
    r"|given|that|all|then|otherwise|however|although|\w+ing|\w+ly)\b)[a-z]++ (?:the|an?|it|them|this|these|those)"
)
# In "Update fails on Windows" and "Inline comments are lost" the first word is no verb.
_SUBJECT = re.compile(
    r"\w++ (?:\w++ )?(?:is|are|does|doesn't|fails|crashes|hangs|leaks|throws|loses|breaks)\b"
)
# Whoever writes these has the fix before their eyes.
_HINDSIGHT = _words(
    r"(?<!right )now|no longer|any ?more|instead(?! of)|(?:this|that) way|so that|in order to|let's"
    r"|we(?:'ll| can| need| should| must| will)|worth|necessary to|needs? to be"
    r"|(?:this|the|my) (?:\w+ )?(?:patch|commit|change|pr|mr|pull request|fix|solution|approach|refactor\w*)(?:e?s)?"
    rf"|(?:^this|^it|we|i)(?:'ve| have)? (?:also |just )?(?:{_EDIT.pattern}|(?:allow|avoid|ensure|fixe|make|prevent)[sd]?)"
    r"|(?:fix|solve|address)\w* (?:this |that |it )?by|(?:new|unit|regression) tests?|test (?:cases?|coverage)"
)
# Where a statement turns from the symptom to its cause or its cure.
_TURN = re.compile(
    r",? (?:because|due to|caused by) |,? by (?:\w+ly |not )?(?!\w*(?:str|th)ing\b)\w+ing\b"
    rf"|(?:[,;]| -+| —| and) (?:so |and )?(?:we )?(?:just |simply )?(?=[a-z]++(?<!s)(?<!ed) ){_EDIT.pattern}"
    rf"|(?:, so|;| -+| —) {_ORDER.pattern}",
    re.IGNORECASE,
)
# Where a sentence turns from the cause to the symptom.
_CONSEQUENCE = re.compile(r", (?:so|thus|therefore) (?!that\b)")
# The symptom as the aim of a cure, as in "Copy the list to avoid a crash" and "This patch fixes a crash".
_AIM = re.compile(
    r"\b(?:to|this(?: \w+){0,2}|which) (?=(?:fix(?:es)?|avoids?|prevents?|resolves?) (?!this|that|it\b))",
    re.IGNORECASE,
)
_CURE_HEADING = _words(r"fix|solution|changes?|implementation|approach|test\w*|verification|after|checklist")

_REFERENCE = re.compile(
    r"[(\[]?(?:\b(?:fix(?:e[sd])?|close[sd]?|resolve[sd]?|refs?|issue):? )?(?<![\w`])(?:#|GH-)\d++[)\]]?",
    re.IGNORECASE,
)
_FILE_LABEL = re.compile(r"^[\w/-]++\.\w{1,4}: ")
_LABEL = re.compile(r"(?>(?:\[[^\]]{0,40}\] ?|[\w./-]++(?:\([^)]{0,40}\))?!?: )*)")
_CODE_SPAN = re.compile(r"`[^`\n]{1,200}`")
_BLOCK = re.compile(r"^( *+(?:```|~~~).*+\n(?>(?:(?! *+(?:```|~~~)).*+\n)*).*+)", re.MULTILINE)
_HEADING = re.compile(r"#{1,6} .*|\*\*[^*]{1,40}\*\*:?|\w+(?: \w+)?:")
_PARAGRAPH_END = re.compile(r"\n\n|\n(?= *+(?:[-*+]|\d+\.) |#{1,6} |-\w)")
_BULLET = re.compile(r"^ *+(?:[-*+]|\d+\.) *+")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!\.\.\.) (?=[A-Z`])")
_OUTPUT = re.compile(r"(?:error|exception|warning|panic)\b[^\n:]{0,20}:|Traceback", re.IGNORECASE)


def report_in(title: str, body: str) -> Issue | None:
    """The issue that a change's cleaned title and description stand in for, or None if they tell of none."""
    quoted = resolved_issue_title(title)
    if quoted and _is_enough(quoted):
        return Issue(title=quoted, body="", written=Written.UNKNOWN)

    parts = list(_symptoms_in_description(body))
    title = quoted or _symptom_in_title(title) or _opening_failure(body)
    body = "\n\n".join(part for part in dict.fromkeys(parts) if part.rstrip(".") != title.rstrip("."))
    if not title or not _is_enough(f"{title}\n{body}"):
        return None
    return Issue(title=title, body=body, written=Written.WITH_HINDSIGHT)


def describes_behaviour(text: str) -> bool:
    """Whether the text names a failure, or the circumstances in which a program does something."""
    return bool(_FAILURE.search(text) or _CONDITION.search(text))


def without_code(text: str) -> str:
    """The text with every character of its code spans masked, so that no name is read as a word."""
    return _CODE_SPAN.sub(lambda span: "_" * len(span[0]), text)


def _is_enough(text: str) -> bool:
    return len(telling_words(_FIX.sub("", text))) >= _MIN_TELLING_WORDS


def _opening_failure(body: str) -> str:
    """The description's first sentence if it names a failure. A later one would lean on what is left out."""
    paragraph = next((part for part in _paragraphs(body) if not _HEADING.fullmatch(part)), "")
    if _is_code(paragraph):
        return ""
    symptoms, _ = _read_paragraph(_SENTENCE_END.split(_plain(paragraph))[0])
    return next((symptom for symptom in symptoms if _FAILURE.search(without_code(symptom))), "")


def _symptom_in_title(title: str) -> str:
    """The part of the title that names a symptom or a wanted behaviour, or the empty string."""
    title = _before_turn(_FILE_LABEL.sub("", _plain(title)))
    prose = _prose(title)
    if _FIX.match(prose) or _WISH.match(prose) or title.startswith(("feat:", "feat(")):
        return title
    if aim := _aim(title):
        return aim
    if _opens_with(_EDIT, prose):
        return ""
    return title if describes_behaviour(prose) or _is_symptom(prose) else ""


def _symptoms_in_description(body: str) -> Iterator[str]:
    """The sentences that say what goes wrong, and the code blocks that show it."""
    in_cure_section = follows_cure = follows_symptom = False
    for paragraph in _paragraphs(body):
        if _HEADING.fullmatch(paragraph):
            in_cure_section = bool(_CURE_HEADING.search(paragraph))
            follows_cure = False
        elif in_cure_section:
            continue
        elif _is_code(paragraph):
            if follows_symptom or (_OUTPUT.search(paragraph) and not follows_cure):
                yield paragraph
        else:
            symptoms, follows_cure = _read_paragraph(paragraph)
            follows_symptom = (follows_symptom or bool(symptoms)) and not follows_cure
            yield from symptoms


def _read_paragraph(paragraph: str) -> tuple[list[str], bool]:
    """The paragraph's symptoms, and whether it turns to the cure. One that does seldom turns back."""
    symptoms = []
    for sentence in _SENTENCE_END.split(_plain(paragraph)):
        statement = _before_turn(_aim(sentence) or sentence)
        prose = _prose(statement)
        if _FIX.match(prose) and not _HINDSIGHT.search(prose):
            if describes_behaviour(prose):
                symptoms.append(statement)
        elif _is_cure(prose):
            return symptoms, True
        elif _is_symptom(prose):
            symptoms.append(_without_cause(statement))
    return symptoms, False


def _without_cause(sentence: str) -> str:
    """What follows from the cause, in a sentence such as "The index is off by one, so the last row is lost"."""
    turn = _CONSEQUENCE.search(without_code(sentence))
    consequence = sentence[turn.end() :] if turn else ""
    return consequence if _is_symptom(without_code(consequence)) else sentence


def _opens_with(verbs: re.Pattern[str], prose: str) -> bool:
    return verbs.match(prose) is not None and not _SUBJECT.match(prose)


def _is_cure(prose: str) -> bool:
    return any(_opens_with(verbs, prose) for verbs in (_EDIT, _ORDER, _WISH)) or bool(
        _HINDSIGHT.search(prose)
    )


def _is_symptom(prose: str) -> bool:
    return bool(_FAILURE.search(prose) or _COMPLAINT.search(prose)) and not _is_cure(prose)


def _aim(statement: str) -> str:
    """The failure that the statement gives as the aim of an edit, or the empty string."""
    found = _AIM.search(without_code(statement))
    aim = statement[found.end() :] if found else ""
    return aim[0].upper() + aim[1:] if describes_behaviour(aim) else ""


def _before_turn(statement: str) -> str:
    turn = _TURN.search(without_code(statement))
    return statement[: turn.start()] if turn else statement


def _prose(statement: str) -> str:
    """The statement without its code, and without a label such as `fix(parser):`."""
    return _LABEL.sub("", without_code(statement), count=1)


def _plain(text: str) -> str:
    """The text on one line, without a bullet or the numbers of issues."""
    return " ".join(_REFERENCE.sub("", _BULLET.sub("", text)).split()).strip(" ,:-")


def _paragraphs(body: str) -> Iterator[str]:
    """The description's code blocks, headings, bullets and paragraphs."""
    for piece in _BLOCK.split(body):
        if _BLOCK.match(piece):
            yield piece
            continue
        for paragraph in filter(None, _PARAGRAPH_END.split(piece.strip("\n"))):
            first_line, _, rest = paragraph.partition("\n")
            yield from (first_line, rest) if rest and _HEADING.fullmatch(first_line) else (paragraph,)


def _is_code(paragraph: str) -> bool:
    is_indented = paragraph.startswith(("    ", "\t")) and not _BULLET.match(paragraph)
    return is_indented or _BLOCK.match(paragraph) is not None
