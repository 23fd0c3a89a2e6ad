"""What every command shares: messages on standard error, and exit statuses."""

import logging
from collections import Counter
from typing import Any

import click

from harness.api.errors import HarnessError, InputError, explain
from harness.report.escapes import harmless

_INPUTS = ("--model", "--metric", "--sources", "--task", "--suite", "--score", "--sort", "--backbone", "--kind")


class _Messages(logging.Handler):
    """Prints the log. A record that `is_closing`, such as the usage, waits until the results have been printed."""

    def __init__(self) -> None:
        super().__init__()
        self.closing: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        level = "" if record.levelno < logging.WARNING else f"{record.levelname.lower()}: "
        if getattr(record, "is_closing", False):
            self.closing.append(harmless(record.getMessage()))
        else:
            click.echo(harmless(level + record.getMessage()), err=True)


def _remember_debug(context: click.Context, parameter: click.Parameter, value: bool) -> None:
    context.meta["debug"] = value or context.meta.get("debug", False)


debug_option = click.option(
    "--debug", is_flag=True, expose_value=False, callback=_remember_debug, help="Show a traceback on error."
)


def _refuse_repeats(command: click.Command, context: click.Context, arguments: list[str]) -> None:
    """Refuse an input that is named twice, of which click would keep the last. A setting's last value holds."""
    context = click.Context(command, context, resilient_parsing=True)
    _, rest, given = command.make_parser(context).parse_args(list(arguments))
    for option, count in Counter(given).items():
        if count > 1 and isinstance(option, click.Option) and not (option.multiple or option.is_flag):
            message = f"{option.opts[0]} is given {count} times, and takes one value"
            if option.opts[0] in _INPUTS:
                raise click.UsageError(f"{message}. Run once for each.")
            logging.getLogger("harness").warning("%s. The last is used.", message)
    if rest and (inner := getattr(command, "commands", {}).get(rest[0])):
        _refuse_repeats(inner, context, rest[1:])


class Commands(click.Group):
    def add_command(self, cmd: click.Command, name: str | None = None) -> None:
        super().add_command(debug_option(cmd), name)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, arguments = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:
            _refuse_repeats(command, ctx, arguments)
        return name, command, arguments

    def invoke(self, ctx: click.Context) -> Any:
        log, messages = logging.getLogger("harness"), _Messages()
        level = log.level
        log.setLevel(logging.INFO)
        log.addHandler(messages)
        log.propagate = False
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
            raise
        except KeyboardInterrupt:
            click.echo("\ninterrupted. The same command goes on from what is in the cache.", err=True)
            ctx.exit(130)
        except Exception as error:
            if ctx.meta.get("debug"):
                import traceback

                traceback.print_exc()
            hint = "" if isinstance(error, HarnessError) else " (--debug shows where)"
            click.echo(harmless(f"error: {explain(error)}{hint}"), err=True)
            ctx.exit(2 if isinstance(error, InputError) else 1)
        finally:
            for line in messages.closing:
                click.echo(line, err=True)
            log.setLevel(level)
            log.removeHandler(messages)
            log.propagate = True
