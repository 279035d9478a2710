"""The `imgnet` command. Nothing here loads torch until a command runs."""

import atexit
import gc
import signal
import sys
from typing import NoReturn

import typer

from imgnet.cli import data, inference, training
from imgnet.cli.declared import Command
from imgnet.cli.reporting import print_error, reporting_interrupts
from imgnet.errors import ImgnetError, UsageError

app = typer.Typer(
    help="Turn a folder of labelled images into a trained model.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
COMMANDS: dict[str, Command] = {
    "train": training.train,
    "predict": inference.predict,
    "embed": inference.embed,
    "eval": inference.evaluate,
    "check": data.check,
    "report": training.report,
    "export": inference.export,
    "sweep": training.sweep,
    "data": data.write_data,
    "cache": data.show_cache,
}
for name, command in COMMANDS.items():
    app.command(name)(reporting_interrupts(command))


def main() -> NoReturn:
    # Importing torch makes objects that all stay, so looking through them, then and at the exit, is wasted.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app(prog_name="imgnet")
    except (ImgnetError, OSError, ImportError) as error:
        print_error(error)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except MemoryError:
        print_error(
            ImgnetError("there is not enough memory.\nLower size or batch_size, or allow the process more.")
        )
        sys.exit(1)
    sys.exit(0)
