"""The `wavegate` command."""

import signal
import sys

from . import _native


def main() -> int:
    # The command runs outside the interpreter, which could not act on Ctrl-C until it had finished.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(["wavegate", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
