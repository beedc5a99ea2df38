"""How much checking one answer may take. It is a count and not a time, so that answers repeat."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from torchpin.model.finding import Finding
from torchpin.model.release import Release
from torchpin.model.target import Target

PINS_FOR_AN_ANSWER = 2500  # with its other Pythons and its ways out: 25 sets of 100 pins

log = logging.getLogger("torchpin")


@dataclass
class CheckBudget:
    """Counts the pins of each different set that is checked, whether or not the cache knows the outcome."""

    limit: int | None = None
    unfinished: list[Mapping[str, Release]] = field(default_factory=list)  # trials that deserved more checking
    _checked: set[tuple[str, frozenset[Release]]] = field(default_factory=set)

    @classmethod
    def for_an_answer(cls) -> Self:
        return cls(PINS_FOR_AN_ANSWER)

    @property
    def is_spent(self) -> bool:
        return self.limit is not None and sum(len(pins) for _, pins in self._checked) >= self.limit

    def spend(self, target: Target, pins: Mapping[str, Release]) -> None:
        self._checked.add((target.python, frozenset(pins.values())))
        log.info("Checking set %d of pins, on Python %s", len(self._checked), target.python_minor)

    def stopped(self) -> Finding:
        message = f"Checking stopped at its limit, after set {len(self._checked)} of pins. Another set may do better."
        remedy = (
            "Give --python and --entry, and bound the packages that the findings name, so that fewer sets are tried."
        )
        return Finding("repairs-unchecked", "warning", message, workarounds=(remedy,))
