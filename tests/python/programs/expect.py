import contextlib
import linecache

import wavegate


@contextlib.contextmanager
def refusal(words, line_holds):
    """The block raises `IllegalKernel` with `words`, at a source line that holds `line_holds`."""
    try:
        yield
    except wavegate.IllegalKernel as illegal:
        place = next(found.source for found in illegal.diagnostics if found.severity == "error")
        assert words in str(illegal) and f"{place.file}:{place.line}" in str(illegal), illegal
        assert line_holds in linecache.getline(place.file, place.line), illegal
    else:
        raise AssertionError(f"nothing was refused for {words}")
