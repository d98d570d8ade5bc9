"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from replay.config import Policy

_INPUT_KINDS = "a profile, trace or listing, a folder of them, a store, or - for standard input"

Paths = Annotated[list[str], Argument(metavar="PATH...", help=f"Each is {_INPUT_KINDS}.", show_default=False)]
OnePath = Annotated[str, Argument(metavar="PATH", help=f"It is {_INPUT_KINDS}.", show_default=False)]
Output = Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Write the result to this file.")]
Kernel = Annotated[str | None, Option("--kernel", metavar="GLOB", help="Only kernels with such a name.")]
Launch = Annotated[int | None, Option("--launch", metavar="N", help="Only this launch of each input, from 0.")]
Gpu = Annotated[
    str | None,
    Option(
        "--gpu",
        metavar="NAME",
        help="For inputs that do not say: a product (a100, h100) or architecture (sm_86).",
    ),
]
PolicyName = Annotated[Policy, Option("--policy", help="How a scheduler picks among eligible warps.")]
Jobs = Annotated[int | None, Option("--jobs", "-j", metavar="N", help="Threads to use. The default is one per core.")]
Config = Annotated[
    Path | None,
    Option("--config", metavar="FILE", help="Your rules. The default is the nearest replay.toml or pyproject.toml."),
]
Warps = Annotated[int, Option("--warps", metavar="N", help="For listings: warps on the scheduler.")]
Repeat = Annotated[int, Option("--repeat", metavar="N", help="For listings: how often each warp runs the code.")]
