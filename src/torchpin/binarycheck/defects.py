"""Why a compiled file would not load, or not work, beside the other pins on the target."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple, get_args

from torchpin.binarycheck.breaks import Kind
from torchpin.binarycheck.known import sonames
from torchpin.binarycheck.read.choice import numpy_1_modules
from torchpin.binarycheck.read.facts import Facts
from torchpin.binarycheck.read.wheel import Wheel
from torchpin.binarycheck.torch_side import TorchSide
from torchpin.model.target import Target
from torchpin.target.hardware.data import numbers
from torchpin.target.hardware.drivers import driver_runs

GLIBC_WITHOUT_EXECUTABLE_STACKS = (2, 41)


class Defect(NamedTuple):
    kind: Kind
    path: str  # the file that has it
    names: tuple[str, ...] = ()  # the symbols or libraries that are missing, or the glibc that is needed
    is_sure: bool = True  # False where the machine may differ from what is known of it


@dataclass(frozen=True)
class Surroundings:
    target: Target
    torch: TorchSide | None
    has_numpy_2: bool
    supplied: Collection[str]  # the names of the libraries in the pinned wheels
    has_unread_packages: bool = False
    system_has: Callable[[str], bool] | None = None  # known only of this very machine

    @property
    def refuses_executable_stacks(self) -> bool | None:
        if self.target.system != "linux":
            return False
        return numbers(self.target.glibc) >= GLIBC_WITHOUT_EXECUTABLE_STACKS if self.target.glibc else None

    @property
    def lists_all_of_cuda(self) -> bool:
        """The catalogue leaves out NVIDIA's packages, and so may a trimmed freeze."""
        return self.torch is not None and self.torch.is_listed and not self.has_unread_packages

    def lacks(self, name: str) -> bool:
        return name not in self.supplied and not (self.system_has and self.system_has(name))


def worst_defect(wheel: Wheel, path: str, around: Surroundings, *, with_symbols: bool = True) -> Defect | None:
    """Of the file, and of the wheel's libraries that it needs."""
    closure = wheel.with_needs(path)
    read = {each: wheel.facts[each] for each in closure if each in wheel.facts}
    uses_torch = around.torch is not None and any(facts.links_torch for facts in read.values())
    exported = {symbol for facts in wheel.facts.values() for symbol in facts.exports}
    # A library that was not read may define names in torch's namespaces too.
    needed = {name for facts in read.values() for name in facts.needed} - set(map(sonames.name_of, read))
    with_symbols &= not any(sonames.group_of(name) is None and name in around.supplied for name in needed)
    found: list[Defect] = []
    for each, facts in read.items():
        found += _of_libraries(each, facts, around, wheel, uses_torch)
        found += _of_system(each, facts, around)
        if with_symbols and around.torch and (missing := around.torch.missing(set(facts.imports) - exported)):
            found.append(Defect("symbol", each, missing))
    if around.has_numpy_2:
        found += (Defect("numpy", each) for each in numpy_1_modules(wheel) if each in read)
        found += (Defect("numpy-binding", each, is_sure=False) for each in read if read[each].numpy == "binding-1")
    return min(found, key=rank, default=None)


def rank(defect: Defect) -> tuple[bool, int]:
    return not defect.is_sure, get_args(Kind).index(defect.kind)


def _of_libraries(path: str, facts: Facts, around: Surroundings, wheel: Wheel, uses_torch: bool) -> Iterator[Defect]:
    """An extension of torch counts on torch for CUDA. Any other package may mean the system's, or not use the GPU."""
    target, torch = around.target, around.torch
    of_system = []
    for name in facts.needed:
        group, major = sonames.group_of(name), sonames.cuda_major(name)
        if major and target.accelerator == "cuda" and driver_runs(target, f"{major}.0") is False:
            yield Defect("driver", path, (name,), is_sure=uses_torch)
        elif group == "usual" or name in wheel.by_name or not around.lacks(name):
            continue
        elif group == "torch":
            if torch and torch.supplies(name) is False:
                yield Defect("torch-library", path, (name,))
        elif group == "cuda":
            comes_with_torch = torch.supplies(name) if torch else False
            if comes_with_torch is False or (comes_with_torch is None and around.lists_all_of_cuda):
                yield Defect("cuda", path, (name,), is_sure=uses_torch)
        elif (
            target.system == "linux" and target.accelerator != "rocm" and (group is None or target.accelerator == "cpu")
        ):
            of_system.append(name)
    if of_system:
        yield Defect("library", path, tuple(of_system), is_sure=False)


def _of_system(path: str, facts: Facts, around: Surroundings) -> Iterator[Defect]:
    if around.target.glibc and facts.glibc > numbers(around.target.glibc):
        yield Defect("glibc", path, ("{}.{}".format(*facts.glibc),))
    if facts.executable_stack and (defect := stack_defect(path, around)):
        yield defect


def stack_defect(path: str, around: Surroundings) -> Defect | None:
    refuses = around.refuses_executable_stacks
    return None if refuses is False else Defect("stack", path, is_sure=bool(refuses))
