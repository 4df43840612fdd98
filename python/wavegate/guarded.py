"""`python -m wavegate.guarded script.py ARGS` runs an unchanged program under the guard."""

import os
import runpy
import sys

from . import guard


def _main() -> None:
    if len(sys.argv) < 2 or not os.path.exists(sys.argv[1]):
        missing = f"there is no file {sys.argv[1]}\n" if sys.argv[1:] not in ([], ["-h"], ["--help"]) else ""
        print(f"{missing}usage: python -m wavegate.guarded script.py [ARGS]", file=sys.stderr)
        sys.exit(2)
    del sys.argv[0]
    sys.path[0] = os.path.dirname(os.path.abspath(sys.argv[0]))
    guard()
    runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    _main()
