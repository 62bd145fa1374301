"""The `psodbn` command. Each command imports what it needs when it runs, so start-up is quick."""

import atexit
import os
import sys
from typing import Annotated

import typer

from psodbn_cli.cli import (
    check,
    compare,
    explain,
    export,
    forecast,
    init,
    optimise,
    place,
    predict,
    report,
    simulate,
    status,
    study,
    train,
)
from psodbn_cli.cli.signals import Interrupted, stopping_on_signals
from psodbn_cli.cli.terminal import complain, use_utf8_when_redirected
from psodbn_cli.errors import PsodbnError
from psodbn_cli.startup import collect_less, skip_teardown

app = typer.Typer(
    name="psodbn",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command()(init.init)
app.command()(check.check)
app.command()(train.search)
app.command()(train.finals)
app.command()(train.resume)
app.command()(predict.predict)
app.command()(forecast.forecast)
app.command()(explain.explain)
app.command()(optimise.optimise)
app.command("optimize", hidden=True)(optimise.optimise)
app.command()(simulate.simulate)
app.command()(place.place)
app.command()(status.status)
app.command()(report.report)
app.command()(compare.compare)
app.command()(study.study)
app.command()(export.export)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"psodbn {version('psodbn')}")
        raise typer.Exit


@app.callback()
def _psodbn(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Tune a deep belief network on a table by particle swarm, and score it against baselines.

    Start with `psodbn init DATA`, which writes a config for `psodbn search`.
    """


def run(arguments: list[str] | None = None) -> int:
    """Carry out a command line and return its exit code."""
    try:
        with stopping_on_signals():
            app(arguments, prog_name="psodbn")
    except SystemExit as stop:
        return int(stop.code or 0)
    except Interrupted as interruption:
        return interruption.exit_code
    except PsodbnError as error:
        complain(str(error))
        return error.exit_code
    except (OSError, MemoryError) as error:
        complain(str(error) or "Out of memory.")
        return PsodbnError.exit_code
    return 0


def main() -> None:
    """Run the process's command line, and exit."""
    collect_less()
    exit_codes: list[int] = []
    atexit.register(skip_teardown, exit_codes)  # before any library's handler, so it runs last
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # closed; else the next file opened would take its number
            setattr(sys, name, open(os.devnull, mode))  # noqa: PTH123, SIM115
    use_utf8_when_redirected()
    exit_codes.append(run())
    sys.exit(exit_codes[0])
