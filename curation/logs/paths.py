"""Absolute paths, rewritten so that they say nothing about the machine they came from."""

import re
from collections.abc import Sequence

from curation.languages.registry import all_languages

_NOT_INSIDE_PATH = r"(?:(?<![\w.~/\\>*})\]-])|(?<=-[IL])|(?<=\\[nt]))"
_DRIVE = r"[A-Za-z]:[\\/]"
_DELIMITERS = r"\s\"'`<>|:;,=()\[\]{}"
# In a POSIX path a backslash starts an escape, such as the \n of a quoted string.
_ABSOLUTE = re.compile(
    rf"(?:file:/{{1,3}}|(?<!\w)){_DRIVE}(?:\\?Users[\\/]{{1,2}}\w{{1,40}} \w{{1,40}}(?=[\\/]))?"
    rf"(?>(?:(?!(?<=[\\/]){_DRIVE})[^{_DELIMITERS}])*)"
    rf"|{_NOT_INSIDE_PATH}(?:file:)?/(?>(?:(?!(?<=/){_DRIVE})[^\\{_DELIMITERS}])*)"
)
_RELATIVE = re.compile(
    r"(?<![\w./\\@+~:>-])(?=\.\.[\\/]|[\w./\\@+-]*?(?:-packages|node_modules)[\\/])[\w./\\@+-]++"
)
_WORKSPACE = re.compile(
    r"(?:/(?:home|Users)/runner/work|/__w|[A-Za-z]:/a|/(?:[^/]++/){0,6}?_work"
    r"|/home/(?:travis|github)/build)/(?!_)[^/]++/[^/]++(?:/|$)"
    r"|(?:/github/workspace|/home/circleci/(?:project|repo))(?:/|$)"
)
_RUNNER = re.compile(r"(?:/__[wte]|[A-Za-z]:/a(?=/_)|/opt/hostedtoolcache|[A-Za-z]:/hostedtoolcache)(?=/)")
# A bare /home/NAME is as likely a URL route, so only a CI account counts without a path below it.
_HOME = re.compile(
    r"(?:[A-Za-z]:|/mnt/[a-z]|/[a-z]|/var)?/(?:home|Users)/"
    r"(?:(?:runner|runneradmin|travis|circleci|ubuntu|jenkins)(?=/|\.?$)"
    r"|(?!(?:index|about|login|dashboard|settings|api|static)/)[^\W\d][\w. @-]*+(?=/))"
    r"|[A-Za-z]:/Users/\w[\w.-]*+|/github/home(?=/)|/root(?=/(?:\.|go/|.*\.\w))"
)
# Where libraries are installed, and the prefix that is shown in the place of all up to there.
_LIBRARIES = [
    (re.compile(pattern), prefix)
    for language in all_languages()
    for pattern, prefix in language.traces.library_folders.items()
]
# Packages that are installed inside the project's own folder.
_INSTALLED_IN_WORKSPACE = re.compile(r"-packages/|node_modules/")
LIBRARY_PREFIXES = tuple(prefix for _, prefix in _LIBRARIES)


def _slashed(path: str) -> str:
    path = re.sub(r"[\\/]++", "/", path.removeprefix("file:"))
    return path.removeprefix("/") if re.match(f"/{_DRIVE}", path) else path


def _library_path(path: str) -> str | None:
    """The path from the innermost library folder on, if it passes through one."""
    found = [(match.end(), prefix) for marker, prefix in _LIBRARIES for match in marker.finditer(path)]
    if not found:
        return None
    end, prefix = max(found)
    return prefix + path[end:]


def _shortened(match: re.Match[str]) -> str:
    path = _slashed(match[0])
    if workspace := _WORKSPACE.match(path):
        inside = path[workspace.end() :]
        if _INSTALLED_IN_WORKSPACE.search(inside):
            return _library_path(path) or match[0]
        return inside or "."
    if in_library := _library_path(path):
        return in_library
    if home := _HOME.match(path) or _RUNNER.match(path):
        return "~" + path[home.end() :]
    return match[0]


def _strip_root(text: str, root: str) -> str:
    """Make paths below `root` relative. The root alone becomes `.`."""
    parts = [re.escape(part) for part in re.split(r"[\\/]", root.rstrip("\\/"))]
    if not any(parts):
        return text
    folder = r"[\\/]{1,2}".join(parts)
    pattern = rf"{_NOT_INSIDE_PATH}(?:file://)?{folder}(?:[\\/]++(?=[\w.@\[])|([\\/]*+)(?![\w-]|\.\w))"
    return re.sub(pattern, lambda match: "" if match[1] is None else ".", text)


def shorten_installed_paths(text: str) -> str:
    """Shorten relative paths into an environment, such as `../.venv/lib/python3.12/site-packages/x.py`."""
    return _RELATIVE.sub(lambda match: _library_path("/" + _slashed(match[0])) or match[0], text)


def shorten_paths(text: str, roots: Sequence[str] = ()) -> str:
    """Workspace paths become relative, library paths start at the library, and homes become `~`."""
    for root in sorted(roots, key=len, reverse=True):
        text = _strip_root(text, root)
    return _ABSOLUTE.sub(_shortened, text)


def find_home_folders(text: str) -> list[str]:
    """The distinct home folders, with forward slashes, of the paths that `shorten_paths` would change."""
    paths = (_slashed(match[0]) for match in _ABSOLUTE.finditer(text) if _shortened(match) != match[0])
    homes = (_HOME.match(path) for path in paths)
    return list(dict.fromkeys(home[0] for home in homes if home))
