"""Lets a command take a group of flags as one parameter, whose type is a dataclass."""

import functools
import inspect
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import fields, is_dataclass
from typing import Any

from curation.cli.options import Workspace


def with_flag_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Returns the command as Typer needs it, with a parameter for each flag. The command's own flags come first.

    A workspace's workers are open for as long as the command runs.
    """
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: each.annotation for name, each in own.items() if is_dataclass(each.annotation)
    }

    @functools.wraps(command)
    def with_flat_flags(**values: Any) -> None:
        with ExitStack() as stack:
            for name, group in groups.items():
                values[name] = group(**{field.name: values.pop(field.name) for field in fields(group)})
                if isinstance(values[name], Workspace):
                    stack.enter_context(values[name].workers)
            command(**values)

    parameters = [each for name, each in own.items() if name not in groups]
    for group in groups.values():
        parameters += inspect.signature(group).parameters.values()
    parameters = [each.replace(kind=inspect.Parameter.KEYWORD_ONLY) for each in parameters]
    with_flat_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_flat_flags.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_flat_flags
