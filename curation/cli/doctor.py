"""`arb doctor`."""

import typer

from curation.cli import options as opt
from curation.cli.output import print_json, say


def doctor(as_json: opt.AsJson = False) -> None:
    """Try what this machine can do, and say how to mend what it cannot.

    Example: arb doctor
    """
    from curation.campaigns.checkup import State, check_machine

    findings = check_machine()
    if as_json:
        print_json([each._asdict() for each in findings])
    else:
        for each in findings:
            say(f"{each.state:<7} {each.name:<12} {each.found}")
            if each.cure:
                say(f"{'':<20} {each.cure}")
    if any(each.state is State.FAILED for each in findings):
        raise typer.Exit(1)
