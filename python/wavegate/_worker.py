"""The process in which a compiler runs."""

from . import _native

if __name__ == "__main__":
    _native.serve()
