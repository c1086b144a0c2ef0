"""An option that takes one value and is given twice. click would keep the last in silence."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import click

_OVERRIDDEN = (click.types.IntParamType, click.types.FloatParamType, click.Choice)


def check_repeats(command: click.Command, args: Sequence[str], parent: click.Context) -> None:
    """A later number or choice may override an earlier one, with a warning. Nothing else may."""
    ctx = command.context_class(command, parent, command.name, **command.context_settings)
    given: list[click.Parameter] = []
    with suppress(click.UsageError):  # the command itself will report it
        values, _, given = command.make_parser(ctx).parse_args(list(args))
    for option, times in Counter(given).items():
        if times == 1 or not isinstance(option, click.Option) or option.multiple or option.is_flag:
            continue
        fault = f"{option.opts[-1]} takes one value, and is given {times} times."
        if not isinstance(option.type, _OVERRIDDEN):
            raise click.UsageError(f"{fault} Give it once.", ctx)
        click.echo(f"{fault} Only the last counts: {values[option.name]}.", err=True)
