"""What every command shares: messages on standard error, and exit statuses."""

import logging
from typing import Any

import click

from harness.api.errors import HarnessError, InputError, explain
from harness.report.escapes import harmless


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        level = "" if record.levelno < logging.WARNING else f"{record.levelname.lower()}: "
        click.echo(harmless(level + record.getMessage()), err=True)


def _remember_debug(context: click.Context, parameter: click.Parameter, value: bool) -> None:
    context.meta["debug"] = value or context.meta.get("debug", False)


debug_option = click.option(
    "--debug", is_flag=True, expose_value=False, callback=_remember_debug, help="Show a traceback on error."
)


class Commands(click.Group):
    def add_command(self, cmd: click.Command, name: str | None = None) -> None:
        super().add_command(debug_option(cmd), name)

    def invoke(self, ctx: click.Context) -> Any:
        log, messages = logging.getLogger("harness"), _Messages()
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
            log.removeHandler(messages)
            log.propagate = True
