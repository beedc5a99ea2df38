"""Gives the walk room: it recurses once for each import within an import."""

import gc
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

T = TypeVar("T")

RECURSION_LIMIT = 6000
STACK_BYTES = 128 * 1024 * 1024  # reserved, not used; the parser recurses in C up to the same limit
# CPython maps a new block for frames whenever a call passes the end of one, and unmaps it on return. A first frame of
# this size gets a block twice as large, and the rest of that holds the whole walk.
FIRST_FRAME_SLOTS = 1 << 17

_OBJECTS_WORTH_COLLECTING = 300_000
_SECONDS_DEAF = 0.2  # on Windows, Ctrl-C is heard only between waits


def with_deep_stack(work: Callable[[], T]) -> T:
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    run.__code__ = run.__code__.replace(co_stacksize=FIRST_FRAME_SLOTS)
    limit, collecting = sys.getrecursionlimit(), gc.isenabled()
    if collecting and gc.get_count()[0] > _OBJECTS_WORTH_COLLECTING:
        gc.collect(0)  # what searches on other Pythons left, so that the walk can use their memory
    sys.setrecursionlimit(max(limit, RECURSION_LIMIT))
    gc.disable()  # the walk makes millions of objects that all stay alive, and collecting doubles its time
    try:
        usual = threading.stack_size(STACK_BYTES)
        try:
            threading.Thread(target=run, name="link-walk", daemon=True).start()
        finally:
            threading.stack_size(usual)
        while not wait([outcome], _SECONDS_DEAF).done:
            pass
        return outcome.result()
    finally:
        if outcome.done():  # after Ctrl-C the walk goes on, and would take deep code for code that does not parse
            sys.setrecursionlimit(limit)
        if collecting:
            gc.enable()
