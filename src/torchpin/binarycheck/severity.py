"""How much a defect matters, and how much the search gives up to be rid of it."""

from typing import NamedTuple

from torchpin.binarycheck.defects import Defect
from torchpin.linkcheck.loading import Need
from torchpin.model.finding import Severity
from torchpin.model.incompatibility import Strength


class Stance(NamedTuple):
    is_choosing: bool  # the pins are torchpin's to choose; an error that cannot be repaired becomes a warning
    has_entry: bool  # only what one script reaches is in question


class Weight(NamedTuple):
    severity: Severity
    strength: Strength
    upwards_only: bool = False


def weigh(defect: Defect, need: Need | None, stance: Stance, *, is_direct: bool) -> Weight:
    """`need` is None if no load of the file was seen."""
    if not defect.is_sure:
        moves = defect.kind in ("stack", "numpy-binding", "driver")
        return Weight("warning", "soft" if moves else "advisory", upwards_only=defect.kind != "driver")
    if need is None and defect.kind == "numpy":
        need = "own"  # the whole wheel is built against one NumPy, and few work without it
    if need == "certain":
        return Weight("error", "hard")
    if need is None or need == "survived":
        return Weight("warning" if need else "note", "advisory")
    if need == "side" or stance.has_entry:
        return Weight("warning", "soft")
    is_asked_for = is_direct and need == "own"
    if is_asked_for and defect.kind == "driver":  # it was asked for to use the GPU, and never can
        return Weight("error", "hard")
    # A package that cannot load is not worth keeping new, so it is repaired as an error is, though never refused.
    return Weight("error" if stance.is_choosing or is_asked_for else "warning", "soft")
