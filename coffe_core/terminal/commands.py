"""What the three commands share: flags, and the way an error ends a run. Imports stay light so `--help` is quick."""

import errno
import functools
import gc
import inspect
import io
import signal
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

from coffe_core import __version__
from coffe_core.errors import CoffeError, InputError, MachineError

if TYPE_CHECKING:
    from coffe_core.runner import RunOptions

DATASET_HELP = "A dataset's name, such as demo or apps, or the path of a dataset, a package or a problem's folder."
_LANGUAGE_HELP = "python or cpp: the language to read and to compare costs in, where there is a choice."
_RUNTIME_HELP = (
    "system, or pinned, which is a download of 300 MB that counts alike on every machine. "
    "Default: $COFFE_RUNTIME, else the one that the dataset was made with."
)
_PANEL = "Running code"
_MACHINE_PANEL = "This machine"

Command = Callable[..., None]
Decorator = Callable[[Command], Command]


@dataclass(frozen=True)
class Shared:
    """The flags of every command that runs code."""

    tasks: tuple[str, ...]
    limit: int | None
    run: "RunOptions"
    language: str | None = None


def new_app(description: str) -> typer.Typer:
    app = typer.Typer(
        help=description,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )

    @app.callback()
    def options(
        version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
    ) -> None: ...

    app.command("doctor", rich_help_panel=_MACHINE_PANEL)(_doctor)
    app.command("cache", rich_help_panel=_MACHINE_PANEL)(_cache)
    app.command("build-image", rich_help_panel=_MACHINE_PANEL)(_build_image)
    return app


def flag(name: str, kind: Any, default: Any, *spellings: str, **settings: Any) -> inspect.Parameter:
    option = typer.Option(f"--{name.replace('_', '-')}", *spellings, **settings)
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, option])


def flag_group(parameter: str, build: Callable[..., object], flags: list[inspect.Parameter]) -> Decorator:
    """Give a command these flags. It receives what `build` makes of them, as its parameter of that name."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_flags(**given: Any) -> None:
            built = build(**{each.name: given.pop(each.name) for each in flags})
            command(**given, **{parameter: built})

        own = [item for item in inspect.signature(command).parameters.values() if item.name != parameter]
        with_flags.__signature__ = inspect.Signature([*own, *flags])  # type: ignore[attr-defined]
        with_flags.__annotations__ = {item.name: item.annotation for item in [*own, *flags]}
        return with_flags

    return decorate


def runs_code(worker_aliases: tuple[str, ...] = ("-n",), selects: bool = True) -> Decorator:
    """Give a command the shared flags. It receives them as its parameter `shared`."""
    shared = functools.partial(flag, rich_help_panel=_PANEL)
    selecting = [
        shared("tasks", str | None, None, metavar="ID,ID", help="Only these tasks."),
        shared("limit", int | None, None, min=1, help="Only the first N tasks."),
        shared("language", str | None, None, help=_LANGUAGE_HELP),
    ]
    flags = [
        *(selecting if selects else ()),
        shared(
            "workers",
            int | None,
            None,
            *worker_aliases,
            min=1,
            help="How many programs run at once. Default: one for each core, if memory allows.",
        ),
        shared("sandbox", str | None, None, help="What isolates the code: bubblewrap (the default) or docker."),
        shared("no_sandbox", bool, False, "-x", help="No isolation: solutions can do all that you can."),
        shared("counter", str, "valgrind", help="What measures cost: valgrind (exact), perf, cirron or time."),
        shared("python", str | None, None, help="The interpreter that runs solutions. Default: this one."),
        shared("runtime", str | None, None, help=_RUNTIME_HELP),
        shared("memory_limit", int, 2048, metavar="MIB", help="The memory that one run may use."),
        shared("cluster", str | None, None, metavar="ADDRESS", help="Run on this Dask scheduler's workers."),
    ]
    return lambda command: flag_group("shared", _shared, flags)(_resumable(command))


def _resumable(command: Command) -> Command:
    @functools.wraps(command)
    def with_advice(**given: Any) -> None:
        try:
            command(**given)
        except KeyboardInterrupt:
            typer.echo("Stopped. The same command resumes from here.", err=True)
            raise

    return with_advice


def comma_list(text: str | None) -> tuple[str, ...]:
    return tuple(item.strip() for item in (text or "").split(",") if item.strip())


def run_app(app: typer.Typer) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A model's name need not fit the terminal's encoding.
    # A task can hold thousands of small records, none in a cycle. By default the collector walks them again and again.
    gc.set_threshold(50_000)
    # A scheduler stops a job with this signal. What is finished is then kept, as after Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:  # The same when the terminal goes, unless under nohup.
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    try:
        app()
    except CoffeError as error:
        _leave(str(error), error.exit_status)
    except OSError as error:
        place = error.filename or "the machine refused"
        message = f"{place}: {error.strerror or error}."
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            message += " Free space for the output and the cache ($COFFE_CACHE); the same command resumes."
        _leave(message, MachineError.exit_status)
    except MemoryError:
        _leave("this machine ran out of memory. Try fewer --workers.", MachineError.exit_status)


def _doctor(
    python: Annotated[str | None, typer.Option(help="The interpreter to check. Default: this one.")] = None,
    runtime: Annotated[
        str | None, typer.Option(help="The runtime to check: system or pinned, which it fetches.")
    ] = None,
) -> None:
    """Say what this machine can do, and how to mend what it cannot."""
    from coffe_core.terminal.doctor import examine
    from coffe_core.terminal.printing import say

    broken = []
    for checkup in examine(python, runtime):
        state = "ok" if checkup.works else "BROKEN" if checkup.needed else "no"
        say(f"{state:<8}{checkup.subject:<12}" + checkup.detail.replace("\n", "\n" + " " * 20))
        broken += [checkup.subject] if checkup.needed and not checkup.works else []
    if broken:
        raise MachineError(f"the default options need {' and '.join(broken)}. The way to mend that is given above.")
    say("\nThe default options work here. The lines that say `no` are optional.")


def _cache(
    prune: Annotated[
        int | None, typer.Option(min=0, metavar="DAYS", help="Drop the results unused for so many days. 0 drops all.")
    ] = None,
) -> None:
    """Show what the cache holds, or prune it."""
    from coffe_core.terminal.upkeep import prune_cache, show_cache

    if prune is not None:
        prune_cache(prune)
    show_cache()


def _build_image(
    base: Annotated[str | None, typer.Option(help="A Debian or Ubuntu image. Default: debian:bookworm-slim.")] = None,
    network: Annotated[str | None, typer.Option(help="The Docker network that apt uses in the build.")] = None,
) -> None:
    """Build the image for --sandbox docker."""
    from coffe_core.execution.sandbox.docker_image import build_image
    from coffe_core.messages import note
    from coffe_core.terminal.printing import say

    say(f"Built {build_image(base, network, note)}.")


def _shared(
    sandbox: str | None,
    no_sandbox: bool,
    tasks: str | None = None,
    limit: int | None = None,
    language: str | None = None,
    **others: Any,
) -> Shared:
    from coffe_core.model.languages import chosen_language
    from coffe_core.runner import RunOptions

    if no_sandbox and sandbox:
        raise InputError("-x and --sandbox contradict each other. Give one of them.")
    if sandbox == "host":
        raise InputError("--sandbox host would run untrusted code with no isolation. If you mean that, pass -x.")
    run = RunOptions(sandbox="host" if no_sandbox else sandbox or "bubblewrap", **others)
    return Shared(comma_list(tasks), limit, run, chosen_language(language))


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"coffe-toolkit {__version__}")
        raise typer.Exit


def _leave(message: str, status: int) -> None:
    from coffe_core.messages import complain

    complain(message)
    sys.exit(status)
