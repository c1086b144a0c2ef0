"""The command line. Commands import the library when they run, so that help is instant."""

import atexit
import gc
import io
import logging
import pkgutil
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any

import click

from flmopt.cli.options import INTERRUPTED
from flmopt.cli.repeats import check_repeats
from flmopt.errors import FlmoptError
from flmopt.version import __version__

_STAGES = {
    "Find a model": ("run", "search", "train", "interpolate", "ablate", "lstm"),
    "Use a model": ("ppl", "rescore", "export", "next", "sample", "draw"),
    "Prepare text": ("fetch", "crawl", "clean", "split", "tag", "tagger", "stats"),
    "Other units, and errors": ("syllabify", "concepts", "resample", "wer"),
    "With SRILM's flags": ("fngram-count", "fngram"),
}


class _Commands(click.Group):
    """Lists commands by stage, and turns a mistake in the input into a message and a status."""

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for title, names in _STAGES.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(x.ljust(width), self.commands[x].get_short_help_str(100)) for x in names]
                )

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:
            check_repeats(command, rest, ctx)
        return name, command, rest

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except FlmoptError as error:
            raise click.ClickException(str(error)) from None
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)
        except SystemError as error:  # what numba makes of a Ctrl-C during a call
            if not _from_ctrl_c(error):
                raise
            ctx.exit(INTERRUPTED)
        except MemoryError:
            raise click.ClickException(
                "Out of memory. Use less text or a smaller model, or give a search --memory."
            ) from None
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            if error.filename is None and sys.__stdout__ and sys.stdout is sys.__stdout__:
                with suppress(OSError):  # or the exit would try the same write again
                    sys.stdout.close()
            where = f"{error.filename}: " if error.filename else ""
            remedy = "Check the path, its permissions and the free space."
            raise click.ClickException(f"{where}{error.strerror or error}. {remedy}") from None


def _from_ctrl_c(error: BaseException | None) -> bool:
    return isinstance(error, KeyboardInterrupt) or bool(error and _from_ctrl_c(error.__context__))


def _find_commands() -> list[click.Command]:
    modules = (
        import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)
    )
    return [x for module in modules for x in vars(module).values() if isinstance(x, click.Command)]


@click.group(
    cls=_Commands,
    commands=_find_commands(),
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(__version__)
def main() -> None:
    """Find the best factored language model for a corpus.

    Start with `flmopt run TEXT -o DIR`. Each command has its own --help.
    """
    for stream in (sys.stdout, sys.stderr):  # UTF-8 in any locale; a file's name keeps its bytes
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="surrogateescape")
    gc.set_threshold(20_000)  # text makes many small lists, and none of them in cycles
    atexit.register(gc.freeze)  # or the exit would spend a tenth of a second on numba's objects
    logging.basicConfig(format="%(message)s")
    logging.getLogger("flmopt").setLevel(logging.INFO)
