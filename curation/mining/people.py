"""Taking out of prose what would identify a person, or show the inside of a company's network."""

import re

_CODE = re.compile(r"(?ms)(^[ \t]*+(?:```|~~~).*?(?:^[ \t]*+(?:```|~~~)|\Z)|`[^`\n]++`|^(?: {4}|\t)[^\n]*+)")
# Not a scoped package, a call, a decorator's module, a version or a path.
_HANDLE = re.compile(r"(?<![^\s(\[*\"',:])@([A-Za-z][\w-]{1,38}+)(?![(/@=]|\.\w)")
# Words after which, and then before which, even `@Name` is a person.
_CREDIT = re.compile(
    r"(?i)(?:\b(?:thanks?|thx|you|cc|ping|by|fyi|credits? to|thanks to|kudos to|hi|hey|ask)\W{0,3}|\bcc\W.*)$"
)
_ADDRESSED = re.compile(
    r"(?i),? (?:(?:can|could|would|did|do|what do) you|please|ptal|wdyt|thanks?|for (?:report|find|spott|catch)\w+"
    r"|reported|suggested|pointed|noticed|found|said|asked|mentioned|wrote|I)\b"
)
_SIGN_OF_CODE = re.compile(r" [=|&<]|[{};]\s*$|^ {2}")
_TAGS_OF_CODE = frozenset(
    """param params return returns throws type types typedef template see link since deprecated override property
    staticmethod classmethod dataclass abstractmethod contextmanager overload final cache wraps fixture patch
    media import charset keyframes supports font-face layer apply include mixin extend use container scope
    latest next beta canary master main head internal private public experimental example author version inheritdoc
    ts-ignore ts-expect-error ts-nocheck jsx flow click input change submit code value here all echo""".split()
)
_PHONE = re.compile(
    r"(?<![\w+.)-])(?:\+[1-9]\d{0,2}(?:[ .-]\(?\d{1,8}\)?){2,5}"
    r"|\(\d{3}\) ?\d{3}[ .-]\d{4}|\d{3}([.-])\d{3}\1\d{4})(?![\w-]|\.\d)"
)
_CALLED = re.compile(
    r"(?i)\b((?:phone|tel|mobile|cell|whatsapp|call (?:me|us|him|her)(?: at| on)?)\b[:. ]{1,3})\+?\d[\d ()./-]{6,18}\d"
)
_FEWEST_PHONE_DIGITS = 9
_NEARBY_CHARS = 80
_OCTET = r"(?:25[0-5]|2[0-4]\d|1?\d?\d)"
_PRIVATE_ADDRESS = re.compile(
    rf"(?<![\w.=^~-])(?<![Vv]ersion )(?<![Vv]ersion: )(?:10\.{_OCTET}|192\.168|172\.(?:1[6-9]|2\d|3[01]))"
    rf"\.{_OCTET}\.{_OCTET}(?!\.?\w|/\d)"
)
_PRIVATE_DOMAINS = "internal|intranet|corp|lan|local|home\\.arpa"
# `django.core.internal` is no host, so a name needs a scheme, a port or a label that code seldom has.
_PRIVATE_HOST = re.compile(
    rf"(?i)(?<=://)(?:[\w-]++\.){{1,8}}(?:{_PRIVATE_DOMAINS})(?>(?:\.[\w-]++)*)(?![\w-])"
    rf"|(?<![\w./-])(?:[\w-]++\.){{1,8}}(?:{_PRIVATE_DOMAINS})(?=:\d{{2,5}}\b)"
    rf"|(?<![\w./-])(?:[\w-]++\.){{1,8}}(?:corp|intranet|internal)(?:\.[\w-]++){{0,3}}?\.(?:com|net|org|io)(?![\w(-]|\.\w)"
    rf"|(?<![\w./-])(?=[\w.]*[\d-])(?:[\w-]++\.){{1,8}}(?:internal|intranet|corp|lan)(?![\w(-]|\.\w)"
)


def without_personal_details(text: str) -> str:
    """Handles and phone numbers are masked in prose alone, since code is full of their shapes. Addresses are in code too."""
    parts = _CODE.split(text)
    parts[::2] = map(_in_prose, parts[::2])
    return _PRIVATE_HOST.sub("<host>", _PRIVATE_ADDRESS.sub("<host>", "".join(parts)))


def _in_prose(text: str) -> str:
    text = _CALLED.sub(r"\1<phone>", _HANDLE.sub(_handle, text))
    return _PHONE.sub(_phone, text)


def _phone(found: re.Match[str]) -> str:
    """A row of decimals has both dots and spaces."""
    is_number = sum(map(str.isdigit, found[0])) >= _FEWEST_PHONE_DIGITS and not {".", " "} <= set(found[0])
    return "<phone>" if is_number else found[0]


def _handle(found: re.Match[str]) -> str:
    """An annotation of Java's starts with a capital, and a decorator of Python's often has an underscore."""
    name = found[1]
    line = found.string[max(found.start() - _NEARBY_CHARS, 0) : found.start()].rpartition("\n")[2]
    rest = found.string[found.end() : found.end() + _NEARBY_CHARS].partition("\n")[0]
    is_alone = len((line + rest).split()) < 2
    may_be_code = (
        "_" in name or (name[0].isupper() and name.isalpha()) or is_alone or _SIGN_OF_CODE.search(line + rest)
    )
    is_person = _CREDIT.search(line) or _ADDRESSED.match(found.string, found.end())
    is_code = name.lower() in _TAGS_OF_CODE or (may_be_code and not is_person)
    return found[0] if is_code else "@user"
