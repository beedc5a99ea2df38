"""Ranks candidates by a cost that is dear to work out, such as how many lines another Python cannot meet."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def cheapest_first(candidates: Iterable[T], costs: Callable[[T], Iterable[int]]) -> Iterator[T]:
    """Yield them by the sum of their costs, and of equals the earlier. A sum is read only until it falls behind."""
    queue = [(0, position, candidate, filter(None, costs(candidate))) for position, candidate in enumerate(candidates)]
    while queue:
        total, position, candidate, unread = heapq.heappop(queue)
        if cost := next(unread, 0):
            heapq.heappush(queue, (total + cost, position, candidate, unread))
        else:
            yield candidate
