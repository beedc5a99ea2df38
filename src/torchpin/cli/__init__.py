"""The command line. A command's module is imported only when it is run or listed."""

import atexit
import gc
import os
import sys

from torchpin.heap import share_one_heap

# A run makes a million objects that live to its end. At the default of 700, collecting takes a fifth of its time.
_ALLOCATIONS_BETWEEN_COLLECTIONS = 5_000_000


def main() -> None:
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    share_one_heap()
    ending: list[int] = []
    atexit.register(_leave, ending)  # the first to register is the last to run

    from torchpin.cli.app import run

    ending.append(run(sys.argv[1:]))
    sys.exit(ending[0])


def _leave(ending: list[int]) -> None:
    """Ends the process at once. After a crash, Python ends it as usual.

    Freeing objects one by one takes a tenth of a warm run, and OpenSSL's own clean-up crashes the process if a
    prefetch is still in a handshake.
    """
    if not ending:
        return
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except BrokenPipeError:
            pass  # the reader, such as `head`, has seen enough
        except OSError:
            return
    os._exit(ending[0])
