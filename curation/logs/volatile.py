"""Details that differ between two runs of one failure."""

import re

_NAME = r"[^\s/\\'\"`:,;()<>\[\]]++"
_SEPARATOR = r"[\\/]{1,2}"
_TEMP_ROOT = (
    r"(?:(?:/private)?(?:(?:/var)?/tmp|/var/folders/[\w+-]++/[\w+-]++/T)"
    r"|~/(?:AppData/Local/Temp|work/_temp|_temp))"
)
# A short word such as /tmp/out.txt was chosen by a person, and may be what the test is about.
_CHOSEN_NAME = r"(?!tmp)[a-z]{1,7}+(?:\.[a-z]++)?(?![\w./\\-])"
_REPLACEMENTS = tuple(
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (
            rf"(?<![\w.~>-]){_TEMP_ROOT}/(?!{_CHOSEN_NAME}){_NAME}"
            rf"(?>(?:{_SEPARATOR}(?:pytest-\d++|popen-gw\d++))*)",
            "<tmp>",
        ),
        (r"(?<=pytest-)\d++(?=/)", "N"),
        (r"(?<= at )0x[0-9a-fA-F]{6,16}\b|\b0x(?=[0-9a-f]{9,16}\b)(?:0*+[1-9]|c0)[0-9a-f]++", "0x…"),
        (r"(?<=\.\.\.)(?: ?a?t? ?0?x)?[0-9a-f]{4,16}+(?=>)", ""),
        (r"(?<= at 0x)[0-9a-f]++(?=\.\.\.)", ""),
        (r"(?<=[\w;…])@[0-9a-f]{6,8}\b(?!\.\w)", "@…"),
        (r"\$\$Lambda\$\d++|(?<=\$MockitoMock\$)\w++|(?<=\$Proxy)\d++", "$…"),
        (r"\b(id(?:=|: )'?)\d{10,}+", r"\1…"),
        (r"\bgoroutine \d++", "goroutine N"),
        (r"(?<=') \(\d++\)(?= panicked| has overflowed)", ""),
        (r"(?i)\b((?:pid|tid|process|thread[ _]id)[ =:]{1,2})\d{2,}+|\b(Thread-|node:)\d++", r"\1\2N"),
        (r"(?i)(seed[ =:]{1,2})-?\d{4,}+", r"\1N"),
        (r"\b(localhost|127\.0\.0\.1):[3-6]\d{4}\b", r"\1:PORT"),
        (r"\b[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}\b", "<uuid>"),
        # A time in whole seconds inside a line is more often a test's own data.
        (r"(?m)^([ \t]*+)\[?\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d++)?Z?\]? ", r"\1"),
        (r"\b\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d[.,](?!0++(?!\d))\d{3,}+Z?", "<time>"),
        (r"(?i)\b((?:took|elapsed:?|duration:?) )\d[\d.]*+ ?(?:[mµn]?s|sec(?:ond)?s?)\b", r"\1…"),
        (r"\b((?:in|after) )\d++\.\d{2,}+ ?(?:[mµn]?s|sec(?:ond)?s?)\b", r"\1…"),
    )
)


def stabilise(text: str) -> str:
    """The text with placeholders for temporary folders, addresses, ids, seeds and measured times."""
    for pattern, replacement in _REPLACEMENTS:
        text = pattern.sub(replacement, text)
    return text
