"""Every command, flag and public name that a released arb had is still there.

A listing in `tests/released/` is never edited; 1.0.0 is commit 49c792b. To add one, run this file in a checkout of
the release:

    PYTHONPATH=. python path/to/test_released_interface.py > path/to/released/NAME.json
"""

import ast
import dataclasses
import enum
import importlib
import inspect
import json
import pkgutil
import textwrap
from pathlib import Path

import pytest
import typer.main

import curation
from curation.cli.app import app

LISTINGS = sorted((Path(__file__).parent / "released").glob("*.json"))
# What the API hands out or raises, without exporting it. A user cannot rely on the module that defines it.
HANDED_OUT = (
    "ArbError Chunk Corpus DataError Document RepoFinder Repository ServiceError Shard SnapshotRef Span Task UsageError"
).split()
SPECIAL_METHODS = ("__call__", "__enter__", "__exit__", "__getitem__", "__iter__", "__len__")


def commands_in(group, prefix="arb"):
    """Each command's flags and positional arguments, by its full name."""
    options = [parameter for parameter in group.params if parameter.param_type_name == "option"]
    arguments = [parameter for parameter in group.params if parameter.param_type_name == "argument"]
    flags = {}
    for option in options:
        for spelling in (*option.opts, *option.secondary_opts):
            flags[spelling] = {"takes_value": not option.is_flag, **what_it_takes(option)}
    found = {prefix: {"flags": flags, "arguments": [what_it_takes(argument) for argument in arguments]}}
    for name, command in getattr(group, "commands", {}).items():
        found |= commands_in(command, f"{prefix} {name}")
    return found


def what_it_takes(parameter):
    kind = parameter.type_descriptor.annotation
    return {
        "required": parameter.required,
        "repeats": bool(parameter.multiple or parameter.nargs == -1),
        "choices": [choice.value for choice in kind] if isinstance(kind, enum.EnumType) else [],
    }


def parameters_of(function):
    """Written as in a definition: `name`, `name=` if it is optional, and `*` before the keyword-only ones."""
    written = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.name == "self" or parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        if parameter.kind == parameter.KEYWORD_ONLY and "*" not in written:
            written.append("*")
        written.append(parameter.name if parameter.default is parameter.empty else f"{parameter.name}=")
    return written


def attributes_set_in_methods(kind):
    names = set()
    for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(kind)))):
        is_assigned = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
        if is_assigned and getattr(node.value, "id", None) == "self":
            names.add(node.attr)
    return names


def members_of(kind):
    """Each public method's parameters, and None for each attribute. `()` is the constructor."""
    names = set()
    for base in kind.__mro__:
        if base.__module__.startswith("curation."):
            names |= {*vars(base), *inspect.get_annotations(base), *attributes_set_in_methods(base)}
    fields = {field.name for field in dataclasses.fields(kind)} if dataclasses.is_dataclass(kind) else set()
    members = {"()": parameters_of(kind)}
    for name in sorted(names):
        if name.startswith("_") and name not in SPECIAL_METHODS:
            continue
        member = getattr(kind, name, None)
        is_method = name not in fields and (inspect.isfunction(member) or inspect.ismethod(member))
        members[name] = parameters_of(member) if is_method else None
    return members


def classes_named(names):
    found = {}
    for module_info in pkgutil.walk_packages(curation.__path__, "curation."):
        if module_info.name.endswith("__main__"):
            continue
        module = importlib.import_module(module_info.name)
        for name in names:
            kind = vars(module).get(name)
            if inspect.isclass(kind) and kind.__module__ == module.__name__:
                assert name not in found, f"two classes are called {name}"
                found[name] = kind
    return found


def interface():
    public = {name: getattr(curation, name) for name in curation.__all__} | classes_named(HANDED_OUT)
    names = {}
    for name, value in public.items():
        names[name] = members_of(value) if inspect.isclass(value) else {"()": parameters_of(value)}
    return {
        "commands": commands_in(typer.main.get_command(app)),
        "exported": curation.__all__,
        "names": names,
    }


def accepts_what_it_did(released, current):
    """Whether a flag or an argument still takes whatever it took."""
    return (
        current.get("takes_value") == released.get("takes_value")
        and current["required"] <= released["required"]
        and current["repeats"] >= released["repeats"]
        and (
            not current["choices"]
            or (released["choices"] and {*released["choices"]} <= {*current["choices"]})
        )
    )


def broken_commands(released, current):
    for name, command in released.items():
        if name not in current:
            yield name
            continue
        flags = current[name]["flags"]
        for spelling, flag in command["flags"].items():
            if spelling not in flags or not accepts_what_it_did(flag, flags[spelling]):
                yield f"{name} {spelling}"
        for spelling in sorted(flags.keys() - command["flags"].keys()):
            if flags[spelling]["required"]:
                yield f"{name} {spelling} is new and required"
        arguments = current[name]["arguments"]
        for position, argument in enumerate(command["arguments"]):
            if position >= len(arguments) or not accepts_what_it_did(argument, arguments[position]):
                yield f"{name}, argument {position + 1}"
        if any(argument["required"] for argument in arguments[len(command["arguments"]) :]):
            yield f"{name} has a new required argument"


def takes_the_same_calls(released, current):
    """The old parameters keep their names, places and defaults, and any new one is optional."""

    def names(parameters):
        return [parameter.removesuffix("=") for parameter in parameters if parameter != "*"]

    def positional(parameters):
        return names(parameters[: parameters.index("*")] if "*" in parameters else parameters)

    def required(parameters):
        return {parameter for parameter in parameters if parameter != "*" and not parameter.endswith("=")}

    return (
        set(names(released)) <= set(names(current))
        and positional(current)[: len(positional(released))] == positional(released)
        and required(current) <= required(released)
    )


def broken_names(released, current):
    for name, members in released.items():
        offered = current.get(name, {})
        for member, parameters in members.items():
            if member not in offered or (parameters is None) != (offered[member] is None):
                yield f"{name}.{member}"
            elif parameters is not None and not takes_the_same_calls(parameters, offered[member]):
                yield f"{name}.{member} took {parameters}, and takes {offered[member]}"


@pytest.fixture(scope="module")
def current():
    return interface()


@pytest.fixture(params=LISTINGS, ids=lambda path: path.stem)
def released(request):
    return json.loads(request.param.read_text())


def test_every_released_command_and_flag_is_offered(released, current):
    assert list(broken_commands(released["commands"], current["commands"])) == []


def test_every_released_name_is_offered_and_takes_the_same_calls(released, current):
    assert set(released["exported"]) <= set(current["exported"])
    assert list(broken_names(released["names"], current["names"])) == []


def test_a_lost_flag_or_name_is_noticed():
    released = json.loads(LISTINGS[0].read_text())
    damaged = json.loads(LISTINGS[0].read_text())
    del damaged["commands"]["arb release"]["flags"]["-j"]
    del damaged["names"]["Sample"]["gold_files"]
    damaged["commands"]["arb verify"]["arguments"] = []
    assert list(broken_commands(released["commands"], damaged["commands"])) == [
        "arb release -j",
        "arb verify, argument 1",
    ]
    assert list(broken_names(released["names"], damaged["names"])) == ["Sample.gold_files"]


@pytest.mark.parametrize(
    ("parameters", "is_compatible"),
    [
        (["version", "root=", "*", "split="], True),
        (["version", "folder="], False),
        (["version", "root"], False),
        (["version", "*", "root="], False),
        (["version", "split=", "root="], False),
        (["version", "root=", "*", "split"], False),
    ],
)
def test_a_changed_signature_is_noticed(parameters, is_compatible):
    assert takes_the_same_calls(["version", "root="], parameters) == is_compatible


if __name__ == "__main__":
    print(json.dumps(interface(), indent=1, sort_keys=True))
