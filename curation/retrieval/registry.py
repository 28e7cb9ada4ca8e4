"""Retrievers by name: `bm25`, `grep(pattern_mode="expanded")`, `fusion(bm25, hybrid)`, `module:attribute`."""

import ast
import importlib
import inspect
import re
import sys
import typing
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from curation.core.errors import UsageError
from curation.core.files import sha256_file
from curation.core.jsonl import digest
from curation.core.plugins import discover
from curation.retrieval.protocol import NoAnswerError, Ranking, Request, Retriever

ENTRY_POINTS = "arb.retrievers"
RankFunction = Callable[[Request], Ranking | Iterable[str]]

# A built-in retriever with this parameter is given the folder that its files are named from.
_FOLDER_SETTING = "relative_to"
_MAX_SPEC_CHARS = 1_000
# A string literal, or a name that may hold hyphens, dots and a colon and is no keyword argument.
_NAME = re.compile(r"""("[^"]*"|'[^']*')|(?<![\w.])(?!True\b|False\b|None\b)([A-Za-z_][\w.:-]*+)(?!\s*=)""")


@dataclass(frozen=True)
class FunctionRetriever(Retriever):
    """A function from a request to paths, best first."""

    function: RankFunction
    name: str

    @property
    def label(self) -> str:
        return self.name

    @property
    def is_cacheable(self) -> bool:
        return False

    def rank(self, request: Request) -> Ranking:
        answer = self.function(request)
        if isinstance(answer, Ranking):
            return answer
        if isinstance(answer, Iterable) and not isinstance(answer, str):
            paths = list(answer)
            if all(isinstance(path, str) for path in paths):
                return Ranking(paths)
        raise NoAnswerError(f"it must return a list of paths, not {answer!r:.60}")


@cache
def built_in() -> dict[str, Callable[..., Retriever]]:
    """What builds each of our own retrievers, by name."""
    tables = discover("curation.retrieval.retrievers", "RETRIEVERS")
    return {name: build for table in tables for name, build in table.items()}


def _built_in(name: str) -> Callable[..., Retriever] | None:
    """Stands for `built_in().get(name)`. Trying a module of the same name first spares loading the others."""
    module = f"curation.retrieval.retrievers.{name}"
    if name.isidentifier() and find_spec(module):
        table: dict[str, Callable[..., Retriever]] = getattr(
            importlib.import_module(module), "RETRIEVERS", {}
        )
        if name in table:
            return table[name]
    return built_in().get(name)


def as_retriever(candidate: Any, name: str = "") -> Retriever:
    """A retriever from a specification, a function, or an object with a `rank` method."""
    if isinstance(candidate, str):
        return parse_retriever(candidate)
    if Retriever in type(candidate).__mro__:
        return typing.cast(Retriever, candidate)
    function = getattr(candidate, "rank", candidate)
    if not callable(function):
        raise UsageError(
            f"{name or candidate!r} is not a retriever: it is not callable and has no `rank` method"
        )
    return FunctionRetriever(function, name or getattr(candidate, "__name__", type(candidate).__name__))


def parse_retriever(spec: str, folder: Path = Path()) -> Retriever:
    """The retriever that a specification describes. It is parsed as Python, but never run as Python.

    A file that it names is looked for in `folder`.
    """
    # Names such as `my-system` and `module:attribute` are not Python, so each becomes `_["name"]`.
    quoted = _NAME.sub(lambda match: match[1] or f"_[{match[2]!r}]", spec.strip()[:_MAX_SPEC_CHARS])
    try:
        retriever = _evaluate(ast.parse(quoted, mode="eval").body, folder)
    except (SyntaxError, ValueError, RecursionError):
        retriever = None
    if Retriever not in type(retriever).__mro__:
        raise UsageError(
            f"cannot read the retriever {spec!r}", fix='Write it as bm25 or grep(pattern_mode="expanded").'
        )
    return typing.cast(Retriever, retriever)


def plug_in_key(spec: str) -> str | None:
    """A digest of a specification and of the plug-ins' own packages. None where it names no plug-in."""
    names = [match[2] for match in _NAME.finditer(spec) if match[2] and not _built_in(match[2])]
    sources: list[Path] = []
    for name in names:
        module = name.partition(":")[0] if ":" in name else getattr(_find(name), "__module__", "")
        file = getattr(sys.modules.get(module.partition(".")[0]), "__file__", None)
        if file is None:
            return None
        is_package = Path(file).stem == "__init__"
        sources += sorted(Path(file).parent.rglob("*.py")) if is_package else [Path(file)]
    return digest([spec, list(map(sha256_file, sources))]) if sources else None


def _evaluate(node: ast.expr, folder: Path) -> object:
    """A literal's value, or the retriever that a name or a call of a name stands for."""
    call = node if isinstance(node, ast.Call) else ast.Call(node, [], [])
    if not isinstance(call.func, ast.Subscript):
        return ast.literal_eval(node)
    name = ast.literal_eval(call.func.slice)
    found = _find(name)
    # Someone else's bare function or object is the retriever itself. All else is called to make one.
    if not _built_in(name) and not inspect.isclass(found) and call is not node:
        return as_retriever(found, name)
    arguments = [_evaluate(argument, folder) for argument in call.args]
    settings = {keyword.arg or "": _evaluate(keyword.value, folder) for keyword in call.keywords}
    _check_call(name, found, arguments, settings)
    if _built_in(name) and _FOLDER_SETTING in inspect.signature(found).parameters:
        settings[_FOLDER_SETTING] = folder
    return as_retriever(found(*arguments, **settings), name)


def _check_call(
    name: str, build: Callable[..., object], arguments: list[object], settings: dict[str, object]
) -> None:
    signature = inspect.signature(build)
    try:
        bound = signature.bind(*arguments, **settings).arguments
    except TypeError as error:
        known = ", ".join(signature.parameters) or "none"
        raise UsageError(f"{name}: {error}", fix=f"Its settings: {known}.") from error
    for key, value in bound.items():
        wanted = signature.parameters[key].annotation
        is_int_for_float = wanted is float and type(value) is int
        if wanted in (int, float, str, bool) and type(value) is not wanted and not is_int_for_float:
            raise UsageError(f"{name}: {key} must be of type {wanted.__name__}, not {value!r}")
        values = value if isinstance(value, tuple) else (value,)
        if wanted is Retriever and not all(hasattr(each, "rank") for each in values):
            raise UsageError(f"{name}: {key} must be a retriever, written without quotes")


def _find(name: str) -> Any:
    """What a name refers to: one of ours, a module's attribute, or an installed plug-in."""
    if build := _built_in(name):
        return build
    if ":" in name:
        module, _, attribute = name.partition(":")
        # A console script does not see the working folder as `python -m` would.
        if str(Path.cwd()) not in sys.path:
            sys.path.append(str(Path.cwd()))
        try:
            return getattr(importlib.import_module(module), attribute)
        except Exception as error:
            raise UsageError(f"cannot load the retriever {name}: {type(error).__name__}: {error}") from error
    from importlib.metadata import entry_points

    plug_ins = entry_points(group=ENTRY_POINTS)
    if name in plug_ins.names:
        return plug_ins[name].load()
    known = ", ".join(sorted([*built_in(), *plug_ins.names]))
    raise UsageError(f"unknown retriever {name!r}", fix=f"Use module:attribute, or one of {known}.")
