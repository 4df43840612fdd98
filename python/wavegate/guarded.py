"""`python -m wavegate.guarded script.py ARGS` runs an unchanged program under the guard."""

import argparse

from . import guard
from ._hosts.script import add_program_arguments, run_program


def _main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m wavegate.guarded", description="Runs an unchanged program under the guard."
    )
    add_program_arguments(parser)
    options = parser.parse_args()
    guard()
    run_program(parser, options)


if __name__ == "__main__":
    _main()
