"""The commands. Each imports what it needs, so that `--help` and `explain` start at once."""

import re
from collections.abc import Iterable
from enum import StrEnum, auto
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from replay.cli import console
from replay.cli.options import Config, Gpu, Jobs, Kernel, Launch, OnePath, Output, Paths, PolicyName, Repeat, Warps
from replay.cli.startup import start_quickly
from replay.config import DEFAULT_POLICY, Settings
from replay.errors import UsageError
from replay.findings import FailOn, Problem
from replay.report.text import counted

_MOST_TIMELINE_CYCLES = 1_000_000
_TIMELINE_MARGIN = 16  # the warp's number, and the ruler's last label

app = typer.Typer(
    help="Check a GPU profile for contradictions and replay its warp schedulers, with no GPU.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


class ReportFormat(StrEnum):
    TEXT = auto()
    JSON = auto()


class QueryFormat(StrEnum):
    TABLE = auto()
    CSV = auto()
    JSON = auto()


class TimelineFormat(StrEnum):
    TEXT = auto()


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        console.emit(f"replay {version('gpu-replay')}\n")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    start_quickly()


@app.command()
def analyze(
    paths: Paths,
    format: Annotated[ReportFormat, Option(help="The form of the report.")] = ReportFormat.TEXT,
    output: Output = None,
    fail_on: Annotated[FailOn, Option(help="The mildest finding that gives exit code 1.")] = FailOn.ERROR,
    no_replay: Annotated[bool, Option("--no-replay", help="Only check.")] = False,
    store: Annotated[Path | None, Option(metavar="DIR", help="Keep inputs and results in this store.")] = None,
    verbose: Annotated[bool, Option("--verbose", "-v", help="Cut no list short.")] = False,
    kernel: Kernel = None,
    launch: Launch = None,
    gpu: Gpu = None,
    policy: PolicyName = DEFAULT_POLICY,
    jobs: Jobs = None,
    warps: Warps = 1,
    repeat: Repeat = 1,
    config: Config = None,
) -> None:
    """Import, replay, check and report.

    Exit code 0: nothing at or above --fail-on. 1: such findings. 2: wrong usage, an input that could not be read
    in full, or nothing that could be checked.
    """
    from replay.pipeline.session import Session
    from replay.report import json_report, terminal

    _protect_inputs(paths, output)
    settings = Settings(kernel, launch, gpu, policy, jobs, warps, repeat, config)
    with (
        console.progress_bar() as progress,
        Session(paths, settings, store=store, replay=not no_replay, progress=progress) as session,
    ):
        outcome = session.outcome()
    if format is ReportFormat.JSON:
        console.emit(json_report.as_json(outcome), output)
    else:
        console.emit(terminal.render(outcome, console.width(), verbose=verbose), output)
    if output or format is not ReportFormat.TEXT or not console.both_on_terminal():
        _tell_problems(outcome.problems)
        if not outcome.problems and not outcome.checked_something:
            console.tell("replay: Nothing could be checked. The report says what to collect.")
    raise typer.Exit(outcome.exit_code(fail_on))


@app.command()
def sql(
    query: Annotated[str, Argument(help="DuckDB SQL over the views that `replay explain` lists.", show_default=False)],
    paths: Paths,
    format: Annotated[QueryFormat, Option(help="The form of the result.")] = QueryFormat.TABLE,
    output: Output = None,
    kernel: Kernel = None,
    launch: Launch = None,
    gpu: Gpu = None,
    policy: PolicyName = DEFAULT_POLICY,
    jobs: Jobs = None,
    warps: Warps = 1,
    repeat: Repeat = 1,
    config: Config = None,
) -> None:
    """Query the inputs and their replay."""
    from replay.pipeline.session import Session
    from replay.report import query_result

    _protect_inputs(paths, output)
    settings = Settings(kernel, launch, gpu, policy, jobs, warps, repeat, config)
    with console.progress_bar() as progress, Session(paths, settings, progress=progress) as session:
        _tell_problems(session.imported.problems)
        result = session.query(query)
    _tell_problems(session.problems[len(session.imported.problems) :])
    writers = {"table": query_result.as_table, "csv": query_result.as_csv, "json": query_result.as_json}
    console.emit(writers[format](result), output)
    raise typer.Exit(2 if session.problems else 0)


@app.command("import")
def import_(
    paths: Paths,
    store: Annotated[Path, Option(metavar="DIR", help="The store to start or add to.", show_default=False)],
) -> None:
    """Keep the inputs as Parquet, without replaying."""
    from replay.pipeline.session import Session

    with (
        console.progress_bar() as progress,
        Session(paths, Settings(), store=store, progress=progress) as session,
    ):
        imported = session.imported
    _tell_problems(imported.problems)
    for name in imported.ignored:
        console.tell(f"Ignored: {name}")
    summary = f"{counted(session.kernel_count, 'kernel')} from {counted(len(imported.parts), 'input')} in {store}"
    console.tell(
        summary + (f"; {imported.already_there} of the inputs were there before." if imported.already_there else ".")
    )
    raise typer.Exit(2 if imported.problems else 0)


@app.command()
def timeline(
    path: OnePath,
    sm: Annotated[int | None, Option(metavar="N", help="The SM. The default is the first busy one.")] = None,
    smsp: Annotated[int | None, Option(metavar="N", help="Its scheduler. The default is the first busy one.")] = None,
    cycles: Annotated[str | None, Option(metavar="A:B", help="From cycle A up to, but without, B.")] = None,
    format: Annotated[TimelineFormat, Option(help="The form of the timeline.")] = TimelineFormat.TEXT,
    output: Output = None,
    kernel: Kernel = None,
    launch: Launch = None,
    gpu: Gpu = None,
    policy: PolicyName = DEFAULT_POLICY,
    jobs: Jobs = None,
    warps: Warps = 1,
    repeat: Repeat = 1,
) -> None:
    """Show one scheduler, cycle by cycle."""
    from replay.pipeline.session import Session
    from replay.report import timeline_text

    _protect_inputs([path], output)
    start, stop = _cycle_range(cycles or ":")
    settings = Settings(kernel, launch, gpu, policy, jobs, warps, repeat)
    with console.progress_bar() as progress, Session([path], settings, progress=progress) as session:
        _tell_problems(session.imported.problems)
        if not session.kernel_count:
            raise typer.Exit(2)
        room = None if output else console.terminal_columns()
        shown = session.timeline(sm, smsp, start, stop, room and max(room - _TIMELINE_MARGIN, 1))
    if len(shown.window) > _MOST_TIMELINE_CYCLES:
        raise UsageError(f"A text timeline holds at most {_MOST_TIMELINE_CYCLES:,} cycles. Narrow --cycles.")
    console.emit(timeline_text.render(shown, console.width()), output)
    raise typer.Exit(2 if session.problems else 0)


@app.command()
def explain(
    name: Annotated[str | None, Argument(help="Without a name, all are listed.", show_default=False)] = None,
    config: Config = None,
) -> None:
    """Describe a check, a metric, a stall reason or a view in plain words."""
    from replay.report import explanations

    console.emit(explanations.explain(name, console.width(), config))


def _cycle_range(text: str) -> tuple[int | None, int | None]:
    match = re.fullmatch(r"(\d{0,18}):(\d{0,18})", text, re.ASCII)
    if not match or (match[1] and match[2] and int(match[1]) >= int(match[2])):
        raise UsageError(f"--cycles takes A:B with A below B, such as 100:200, not {text!r}.")
    start, stop = (int(side) if side else None for side in match.groups())
    return start, stop


def _protect_inputs(paths: list[str], output: Path | None) -> None:
    if output and output.is_file() and any(Path(path).is_file() and output.samefile(path) for path in paths):
        raise UsageError(f"--output would overwrite the input {output}. Name another file.")


def _tell_problems(problems: Iterable[Problem]) -> None:
    for problem in problems:
        console.tell(f"replay: {problem}")
