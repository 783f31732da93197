"""The command line. Its modules import the numerical libraries only inside a command."""

import gc
import logging
import os
import signal
import sys
import traceback
import warnings
from collections import Counter
from collections.abc import Sequence
from inspect import cleandoc
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperCommand, TyperOption

from segmenter._util.files import writing_to
from segmenter._util.version import __version__
from segmenter.cli import batch, evaluate, inspect, models, plot, predict, train
from segmenter.cli.messages import say, saying_notices
from segmenter.cli.options import with_flag_groups
from segmenter.errors import SegmenterError

_CLOSED_PIPE = 141  # what a shell reports for any filter whose reader has gone

app = typer.Typer(
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"segmenter {__version__}")
        raise typer.Exit


@app.callback()
def _describe(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    """Predict the secondary structure, burial, disorder and membrane topology of proteins.

    \b
    Examples:
      segmenter predict proteins.fa
      segmenter predict proteins.fa --targets all -o report.html
      segmenter predict --help
    """


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse a second value for an option that takes one, where Typer would silently keep the last."""
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(given).items():
            if count > 1 and isinstance(option, TyperOption) and not (option.multiple or option.is_flag):
                raise typer.BadParameter(f"it was given {count} times, and takes one value", ctx, option)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> None:
        """Run the command, and give one line and an exit code for a failure."""
        try:
            super().invoke(ctx)
            if sys.stdout is not None:
                with writing_to("standard output"):
                    sys.stdout.flush()
        except BrokenPipeError:
            raise typer.Exit(_CLOSED_PIPE) from None
        except (SegmenterError, OSError) as error:
            _fail(error)
        except EOFError as error:
            # Typer would take it for Ctrl-D at a prompt, and say only "Aborted!".
            reader = traceback.extract_tb(error.__traceback__)[-1]
            place = f"{reader.name} in {reader.filename}"
            _fail(f"a file or stream ended too early, as {place} found: {str(error) or 'no more data'}")
        except MemoryError:
            _fail("out of memory")


def _fail(cause: object) -> NoReturn:
    say(f"error: {cause}")
    raise typer.Exit(1) from None


for _module in (predict, batch, plot, evaluate, train, models, inspect):
    _description, _heading, _examples = cleandoc(_module.command.__doc__ or "").partition("Examples:")
    _register = app.command(
        _module.__name__.rpartition(".")[2],
        cls=_Command,
        help=_description,
        epilog="\b\n" + _heading + _examples.replace("\n\n", "\n\n\b\n"),  # \b keeps a paragraph's lines
    )
    _register(with_flag_groups(_module.command))


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit code."""
    try:
        with saying_notices():
            app(args=argv, prog_name="segmenter")
    except SystemExit as stop:
        return int(stop.code or 0)
    return 0


def _leave(number: int, _frame: object) -> NoReturn:
    """An exception lets unfinished output be removed when a scheduler or a closed terminal ends the job."""
    if hasattr(signal, "SIGHUP"):
        # The terminal and the shell may each send one, and the second would cut the removal short.
        signal.signal(signal.SIGHUP, lambda _number, _frame: None)
    sys.exit(128 + number)


def _tune_memory() -> None:
    # Imports make many objects and little garbage, so the first collection waits until they are done.
    gc.set_threshold(1_000_000)
    gc.callbacks.append(lambda _phase, _counts: gc.set_threshold(100_000))
    # Once glibc has seen a block this large freed, it keeps smaller ones for reuse. Otherwise the arrays
    # of every group of proteins are handed back to the system, and faulted in again page by page.
    bytes(16 << 20)


def run() -> NoReturn:
    """The `segmenter` program: `main`, with the settings that belong to a whole process."""
    warnings.showwarning = lambda message, *_args, **_options: say(f"warning: {message}")
    signal.signal(signal.SIGTERM, _leave)
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        signal.signal(signal.SIGHUP, _leave)
    _tune_memory()
    logging.getLogger("segmenter.compiler").setLevel(logging.INFO)  # to tell why a first run is slow
    code = main()
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            # Python would try again at exit, and print a traceback.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    if code == 0:
        gc.freeze()  # everything is closed, so spare the last collection of every imported object
    sys.exit(code)
