"""Every command and flag that a released arb had is still there. `test_api` holds the documented Python API.

A listing in `tests/released/` is named after its commit, and is never edited. To add one, run this file in a checkout of
the release:

    PYTHONPATH=. python path/to/test_released_interface.py > path/to/released/NAME.json
"""

import enum
import json
from pathlib import Path

import pytest
import typer.main

import curation
from curation.cli.app import app

LISTINGS = sorted((Path(__file__).parent / "released").glob("*.json"))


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


def interface():
    return {"commands": commands_in(typer.main.get_command(app)), "exported": curation.__all__}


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


@pytest.fixture(scope="module")
def current():
    return interface()


@pytest.fixture(params=LISTINGS, ids=lambda path: path.stem)
def released(request):
    return json.loads(request.param.read_text())


def test_every_released_command_and_flag_is_offered(released, current):
    assert list(broken_commands(released["commands"], current["commands"])) == []


def test_every_released_name_is_exported(released, current):
    assert set(released["exported"]) <= set(current["exported"])


def test_a_lost_flag_is_noticed():
    released = json.loads(LISTINGS[0].read_text())
    damaged = json.loads(LISTINGS[0].read_text())
    del damaged["commands"]["arb release"]["flags"]["-j"]
    damaged["commands"]["arb verify"]["arguments"] = []
    assert list(broken_commands(released["commands"], damaged["commands"])) == [
        "arb release -j",
        "arb verify, argument 1",
    ]


if __name__ == "__main__":
    print(json.dumps(interface(), indent=1, sort_keys=True))
