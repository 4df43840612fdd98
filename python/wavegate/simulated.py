"""`python -m wavegate.simulated --target T script.py ARGS` runs an unchanged program on a simulated GPU."""

import argparse

from . import simulate
from ._hosts.script import add_program_arguments, run_program


def _main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m wavegate.simulated", description="Runs an unchanged program on a simulated GPU."
    )
    parser.add_argument("--target", required=True, help="the GPU, such as gfx942 or mi300x")
    parser.add_argument(
        "--configs",
        choices=["first", "all"],
        default="first",
        help="autotuning takes the first configuration that fits, or runs and compares all",
    )
    parser.add_argument(
        "--allow", action="append", default=[], metavar="CODE", help="pass over these findings"
    )
    add_program_arguments(parser)
    options = parser.parse_args()
    allowed = [code for codes in options.allow for code in codes.split(",")]
    try:
        simulate(options.target, configs=options.configs, allow=allowed)
    except ValueError as error:
        parser.exit(2, f"error: {error}\n")
    run_program(parser, options)


if __name__ == "__main__":
    _main()
