"""Runs a user's program as `python` would."""

import argparse
import os
import runpy
import sys

from .errors import MachineFault


def add_program_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("script", help="the Python program")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, metavar="ARGS", help="its arguments")


def run_program(parser: argparse.ArgumentParser, options: argparse.Namespace) -> None:
    """Runs the program that `options` names. A fault of the machine ends it with status 2."""
    if not os.path.exists(options.script):
        parser.error(f"there is no file {options.script}")
    # argparse would drop a `--` that is meant for the program.
    first = len(sys.argv) - len(options.arguments) - 1
    if sys.argv[first] != options.script:
        first -= 1
    sys.argv = sys.argv[first:]
    sys.path[0] = os.path.dirname(os.path.abspath(options.script))
    try:
        runpy.run_path(os.path.abspath(options.script), run_name="__main__")
    except MachineFault as fault:
        parser.exit(2, f"error: {fault}\n")
