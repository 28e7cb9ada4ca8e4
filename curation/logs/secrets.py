"""Text shaped like a live credential."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from curation.core.environment import MASK

_MIN_RANDOM_CHARS = 16
# Words, even in camel case with a digit or two, switch between kinds of character less often.
_MIN_SWITCH_RATE = 0.3
_PLACEHOLDER = re.compile(r"(?i)\W*+(?:pass(?:\W?word|wd)?|foo|bar|baz|pwd?|secret|token|x++|)\W*+|[$%{<].*")
# Lookarounds, and the plus that makes a repeat possessive.
_BEYOND_RE2 = re.compile(r"\(\?<?!(?:\\.|[^)])*\)|(?<=[*+}])\+")


@dataclass(frozen=True)
class Secret:
    """A credential found in a text. `kind` names its shape, such as `github_token`."""

    kind: str
    text: str


def _is_filled_in(value: str) -> bool:
    return not _PLACEHOLDER.fullmatch(value)


def _has_digit_or_inner_capital(value: str) -> bool:
    return bool(re.search(r"\d|[a-z][A-Z]", value))


def _character_class(char: str) -> str:
    if char.isdigit():
        return "digit"
    return "upper" if char.isupper() else "lower"


def _looks_random(value: str) -> bool:
    classes = [_character_class(char) for char in value if char.isalnum()]
    if len(classes) < _MIN_RANDOM_CHARS or "digit" not in classes:
        return False
    # A capital followed by a small letter is how any word starts.
    switches = sum(left != right and (left, right) != ("upper", "lower") for left, right in pairwise(classes))
    return switches + classes.count("upper") / 4 >= _MIN_SWITCH_RATE * len(classes)


@dataclass(frozen=True)
class _Shape:
    """A form that credentials have. Group 1 of `pattern` is the secret, if `accepts` agrees."""

    kind: str
    pattern: re.Pattern[str]
    accepts: Callable[[str], bool] = bool


def _token(kind: str, body: str) -> _Shape:
    return _Shape(kind, re.compile(rf"(?<![A-Za-z0-9_-])({body})"))


_SHAPES = (
    _Shape(
        "private_key",
        re.compile(
            r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
            r"(?>(?:(?>(?:[\s\"'|>]|\\[rn]|[E+-](?= ))*)(?:[A-Za-z0-9+/=]{16,}+|(?:Proc-Type|DEK-Info): [\w,-]++))+)"
            r"(?:(?>(?:[\sA-Za-z0-9+/=]|\\[rn]){0,200})-----END [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----)?)"
        ),
    ),
    _token("github_token", r"gh[pousr]_[A-Za-z0-9]{30,}+|github_pat_\w{30,}+"),
    _token("gitlab_token", r"glpat-[\w-]{20,}+"),
    _token("huggingface_token", r"hf_[A-Za-z0-9]{30,}+"),
    _token("aws_key", r"(?:AKIA|ASIA)[A-Z0-9]{16}\b"),
    _token(
        "slack_token", r"(?:xox[abeprs]|xapp)-\d[A-Za-z0-9-]{9,}+|hooks\.slack\.com/services/T[\w/]{20,}+"
    ),
    _token("anthropic_key", r"sk-ant-[\w-]{20,}+"),
    _token("openai_key", r"sk-(?:proj|svcacct|admin)-[\w-]{20,}+|sk-[A-Za-z0-9]{32,}+"),
    _token("google_key", r"AIza[\w-]{35,}+|ya29\.[\w-]{30,}+"),
    _token("npm_token", r"npm_[A-Za-z0-9]{36,}+"),
    _token("pypi_token", r"pypi-Ag[\w-]{30,}+"),
    _token("jwt", r"eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,}+"),
    _Shape(
        "url_password", re.compile(r"://[^\s/:@\"'<>]{0,100}+:([^\s/@\"'<>]{1,300}+)@[\w\[]"), _is_filled_in
    ),
    _Shape(
        "authorization",
        re.compile(
            r"(?i)authorization[\"']?[ \t]{0,3}[:=][ \t]{0,3}[\"'\[]?(?:bearer|basic|token)[ \t]{1,3}"
            r"([\w.~+/=-]{12,}+)"
        ),
        _has_digit_or_inner_capital,
    ),
    _Shape(
        "authorization",
        re.compile(r"(?i)(?:authorization[\"']?:[ \t]{0,3}[\"']?|bearer )([\w.~+/=-]{16,}+)"),
        _looks_random,
    ),
    _Shape(
        "assigned_secret",
        re.compile(
            r"(?i)(?:token|secret|passw(?:or)?d|credentials?|(?:api|access|secret|private|auth)[_-]?key)"
            r"[\"']?[ \t]{0,3}[:=][ \t]{0,3}[\"']?([\w+/=-]{16,}+)(?!\(|\.\w)"
        ),
        _looks_random,
    ),
)


def _spans(text: str) -> Iterator[tuple[int, int, str]]:
    """Start, end and kind in reading order. Of two that overlap, the more specific shape names it."""
    found = sorted(
        (match.start(1), -match.end(1), rank)
        for rank, shape in enumerate(_SHAPES)
        for match in shape.pattern.finditer(text)
        if shape.accepts(match[1])
    )
    covered = 0
    for start, negated_end, rank in found:
        if start >= covered:
            covered = -negated_end
            yield start, covered, _SHAPES[rank].kind


def find_secrets(text: str) -> list[Secret]:
    return [Secret(kind, text[start:end]) for start, end, kind in _spans(text)]


def mask_secrets(text: str) -> str:
    pieces = []
    position = 0
    for start, end, _ in _spans(text):
        pieces += [text[position:start], MASK]
        position = end
    return "".join(pieces) + text[position:]


def loose_pattern() -> str:
    """A pattern in RE2's dialect that a line matches wherever a secret starts. It is quick, and often wrong."""
    patterns = [shape.pattern.pattern for shape in _SHAPES if shape.kind != "private_key"]
    plain = [_BEYOND_RE2.sub("", pattern) for pattern in patterns]
    return "|".join(f"(?:{pattern})" for pattern in ["PRIVATE KEY(?: BLOCK)?-----", *plain])
