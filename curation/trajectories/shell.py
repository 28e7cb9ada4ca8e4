"""What a shell command does with files, as far as its text tells."""

import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import dropwhile
from posixpath import basename, join, normpath
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

_PRINTERS = set(
    "cat nl head tail less more sed awk bat tac cut od xxd hexdump sort uniq diff strings jq".split()
)
_SEARCHERS = {"grep", "egrep", "fgrep", "rg", "ag", "ack"}
_WRAPPERS = {"sudo", "env", "time", "timeout", "nice", "xargs", "command", "nohup"}
_SHELLS = {"sh", "bash", "zsh"}
_INTERPRETER = re.compile(r"python[\d.]*|node|perl|ruby|php")
# Code that is given to an interpreter may print a file, and we cannot tell which.
_MAY_PRINT_A_FILE = re.compile(r"getsource|print\(.*(?:\.read(?:lines|_text)?\(|\blines?\b)|readFileSync")
_SHOWS_NO_FILE = set(
    """
    ls find fd tree pwd echo printf rm rmdir mkdir touch chmod cp mv ln wc which type file stat du df test [ true false
    export unset set source . sleep exit kill pkill ps date seq tr expr dirname basename realpath patch
    curl wget tar unzip pip pip3 uv conda apt apt-get npm npx yarn pnpm make cargo go mvn gradle java javac gcc
    pytest tox nox coverage mypy ruff flake8 black pylint sphinx-build jest
    """.split()
)
_GIT_PRINTERS = {"show", "blame", "cat-file"}
_PROGRAM = re.compile(r"[A-Za-z./][^=]*")
_IN_PLACE = re.compile(r"-\w*i|--in-place")
_NO_ARGUMENTS = {"command_name", "variable_assignment", "file_redirect", "herestring_redirect"}
_MAX_DEPTH = 4
_PATCHED_PATH = re.compile(r"\*\*\* (?:Update|Add|Delete) File: (.+)")


@dataclass
class Effects:
    """What a command does with files. Paths are as typed, below the folder that a `cd` has led to."""

    printed: list[str] = field(default_factory=list)
    searched: list[str] = field(default_factory=list)
    edited: list[str] = field(default_factory=list)
    # Its output may have lines that start with the path of their file.
    has_searched: bool = False
    # The folder in which it ended.
    folder: str = ""
    is_understood: bool = True

    def follow(self, script: str, depth: int = 0) -> None:
        """Go through the simple commands of a script in order, and note what each does."""
        root = _parser().parse(script.encode(errors="replace")).root_node
        if root.has_error or depth > _MAX_DEPTH:
            self.is_understood = False
        for node in _nodes(root):
            if node.type == "command":
                words = [_unquoted(child) for child in node.children if child.type not in _NO_ARGUMENTS]
                name = node.child_by_field_name("name")
                self._command([_unquoted(name), *words] if name else words, script, depth)
            elif node.type == "file_redirect" and _text(node).lstrip("1").startswith(">"):
                self.edited.append(self._located(_unquoted(node.children[-1])))

    def _command(self, words: Sequence[str], script: str, depth: int) -> None:
        if not words:
            return
        program = basename(words[0])
        arguments = words[1:]
        if program in _WRAPPERS:
            self._command(
                list(dropwhile(lambda word: not _PROGRAM.fullmatch(word), arguments)), script, depth
            )
        elif program in _SHELLS and arguments[:1] in (["-c"], ["-lc"]) and depth <= _MAX_DEPTH:
            self.follow(" ".join(arguments[1:2]), depth + 1)
        elif program == "find" and "-exec" in arguments:
            self._command(arguments[arguments.index("-exec") + 1 :], script, depth)
        else:
            self._program(program, arguments, script)

    def _program(self, program: str, arguments: Sequence[str], script: str) -> None:
        operands = [word for word in arguments if not word.startswith("-")]
        if program == "cd":
            self.folder = self._located(operands[0]) if operands else ""
        elif program == "tee" or (program in ("sed", "perl") and any(map(_IN_PLACE.match, arguments))):
            self.edited += map(self._located, operands)
        elif program in _SEARCHERS or (program == "git" and operands[:1] == ["grep"]):
            self.has_searched = True
            self.searched += map(self._located, operands)
        elif program == "apply_patch":
            self.edited += map(self._located, patched_paths(script))
        elif program in _PRINTERS:
            self.printed += map(self._located, operands)
        elif program == "git":
            if operands and operands[0] in _GIT_PRINTERS:
                self.printed += [self._located(word.rpartition(":")[2]) for word in operands[1:]]
        elif _INTERPRETER.fullmatch(program):
            self.is_understood &= not _MAY_PRINT_A_FILE.search(script)
        elif program not in _SHOWS_NO_FILE:
            self.is_understood = False

    def _located(self, path: str) -> str:
        return normpath(join(self.folder, path))


def effects_of(command: str, folder: str = "") -> Effects:
    effects = Effects(folder=folder)
    effects.follow(command)
    return effects


def patched_paths(text: str) -> list[str]:
    """The files that the input of `apply_patch` names."""
    return _PATCHED_PATH.findall(text)


def _nodes(root: "Node") -> Iterator["Node"]:
    """The nodes of a syntax tree, in the order of the text."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(node.children)


def _text(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


def _unquoted(node: "Node") -> str:
    with suppress(ValueError):
        return " ".join(shlex.split(_text(node)))
    return _text(node)


@cache
def _parser() -> "Parser":
    import tree_sitter_bash
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_bash.language()))
