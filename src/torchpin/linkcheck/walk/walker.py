"""The state of one walk, and the ways to start one."""

from __future__ import annotations

import gc
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping

from torchpin.database import import_tables
from torchpin.linkcheck.breaks import OF_OBJECTS, Use
from torchpin.linkcheck.read.binaries import MOST_READ
from torchpin.linkcheck.read.packages import Package
from torchpin.linkcheck.read.source import Source
from torchpin.linkcheck.walk import attributes, calls, gates, unreached
from torchpin.linkcheck.walk.changes import Changes
from torchpin.linkcheck.walk.frame import SURE, Certainty, Fault, Frame, Hop, LimitName
from torchpin.linkcheck.walk.modules import imports
from torchpin.linkcheck.walk.modules.finder import Finder
from torchpin.linkcheck.walk.modules.libraries import Libraries
from torchpin.linkcheck.walk.objects import decorators, suspects
from torchpin.linkcheck.walk.recorder import Recorder
from torchpin.linkcheck.walk.runs import Runs
from torchpin.linkcheck.walk.uncalled import Uncalled
from torchpin.linkcheck.walk.values import (
    DATA,
    UNSET,
    Arguments,
    Bound,
    Class,
    Decorated,
    Function,
    Instance,
    Module,
    Typed,
    Unknown,
    Value,
)
from torchpin.model.target import Target

MOST_STEPS = 10_000_000  # statements and expressions; a count and not a time, so that answers repeat
_STEPS_WORTH_COLLECTING = 1_000_000


class OutOfSteps(Exception):
    pass


class Walk:
    def __init__(
        self,
        target: Target,
        packages: Mapping[str, Package],
        opaque: Collection[str] | None,
        project: Mapping[str, Source],
        patterns: Collection[str] | None = (),
    ) -> None:
        python = tuple(map(int, target.python.split(".")))
        self.target = target
        self.version_info: tuple[Value, ...] = (*python, "final", 0)
        self.saw_version = False  # some code has asked for it
        self.stdlib = import_tables.StandardLibrary(python)
        self.finder = Finder(packages, opaque, project, self.stdlib)
        self.limits_reached: dict[LimitName, dict[Hop, None]] = defaultdict(dict)  # with the places, in order

        # The interpreter's own state.
        self.modules: dict[str, Module] = {}
        self.local_modules: dict[str, Module] = {}  # by path
        self.aliases: dict[str, Value] = {}  # put in sys.modules by hand
        self.patched: dict[str, Value] = {}  # names added to standard modules
        self.compared: list[gates.Limit] = []  # each test of a package's version, as the limits that held
        self.flags: dict[str, tuple[bool, list[gates.Limit]]] = {}  # variables that hold the outcome of such tests
        self.typed: dict[Class, Typed] = {}  # one for each class, so that calls with them are alike
        self.selves: dict[Class, Instance] = {}  # shared by the methods that no call led to
        self.spellings: dict[tuple[Module, Value], tuple[str, str]] = {}  # how a module names another package's things
        self.exception_bases: dict[str, set[str]] = {}  # of the exception classes that were defined, by name
        self.environ: dict[str, Value] = {}
        self.changes = Changes()
        self.in_cycles: set[Module] = set()  # of the project, imported again while they were running

        # Counted so that a `try` can tell whether its body certainly succeeded.
        self.import_doubts = 0
        self.lookup_doubts = 0

        # What is under way, to stop cycles and bound the depth.
        self.active: set[Function] = set()
        self.asking: set[tuple[Module, str]] = set()  # in a module's __getattr__
        self.found_in_table = False  # ... which found the name in one of its tables
        self.following: set[tuple[Module, str]] = set()
        self.depth = self.importing = self.decorating = 0
        self.returned: list[Value] = []  # by the decorator that is being applied
        self.probing = False
        self.only_asking = False  # in a hasattr(), whose answer is not worth a download
        self.known_home: str | None = None  # for a probe: the file that defines the name in another release
        self.steps = 0

        # Ways to do less in code that can give no error.
        self.skims = False  # a call of the project's own function is followed only on constants
        self.loads_whole_packages = True  # or else only the modules that the project imports by name
        self.most_read = MOST_READ  # bytes of a module's binaries, to prove that it lacks a name

        # What has been reached.
        self.recorder = Recorder(patterns)
        self.libraries = Libraries()
        self.runs = Runs()
        self.imported_paths: set[str] = set()  # of the project
        self.mentioned: set[Function] = set()
        self.constructed: dict[Class, None] = {}  # in order, so that answers repeat
        # The packages that each package, or each path of the project, imports; and those of them that it relies on.
        self.tries: dict[str, set[str]] = defaultdict(set)
        self.needs: dict[str, set[str]] = defaultdict(set)
        self.imported_by_project: set[str | None] = set()
        self.uncalled = Uncalled(self)
        self.defined: list[Module | Class] = []

    def close(self) -> None:
        """Break the cycles among its values. The garbage collector takes five times as long to free them."""
        for holder in self.defined:
            holder.names.clear()
            if isinstance(holder, Class):
                holder.order = None
            else:
                holder.faults, holder.fallbacks, holder.source = [], [], None
        is_large = self.steps > _STEPS_WORTH_COLLECTING
        vars(self).clear()
        if is_large:
            gc.collect(0)  # the cycles that are left, among closures and objects

    def spend(self, steps: int) -> None:
        self.steps += steps + 1
        if self.steps > MOST_STEPS:
            raise OutOfSteps

    def reach_limit(self, limit: LimitName, frame: Frame) -> None:
        self.limits_reached[limit][Hop(frame.module, frame.line)] = None

    def script(self, path: str, certainty: Certainty, *, side: bool = False) -> list[Fault]:
        """Runs one of the project's files as `python FILE` would."""
        module = imports.local_module(path, self.finder.project[path])
        self.runs.start(is_thorough=certainty == SURE and not side)
        self.recorder.start(module, certainty, side)
        self.guarded(lambda frame: imports.execute(frame, module, as_script=True))
        faults = [fault._replace(level=min(fault.level, certainty)) for fault in module.faults]
        # A module that imported another too early did not inherit its faults, and the next script may start there.
        if any(_certain_uses(early.faults) - _certain_uses(module.faults) for early in self.in_cycles):
            self._forget_project()
        self.in_cycles.clear()
        return faults

    def scripts(self, paths: Iterable[str]) -> dict[str, list[Fault]]:
        """Run each script without what the others change, and then leave all their changes in place."""
        self.changes.keep_all()
        faults: dict[str, list[Fault]] = {}
        is_fresh = False  # whether the script starts with no change, and nothing that was run under one
        for path in paths:
            faults[path] = self.script(path, SURE)
            if self.changes.were_read and not is_fresh:
                self._undo_changes()
                faults[path] = self.script(path, SURE)
            if is_fresh := self.changes.were_read:
                self._undo_changes()
        if self.changes.keep_all():
            self._forget_project()
            # A script that another imports may count on what that one has changed.
            faults |= {path: self.script(path, SURE) for path in faults if path in self.imported_paths}
        return faults

    def _undo_changes(self) -> None:
        self.changes.undo()
        self._forget_project()

    def _forget_project(self) -> None:
        """Have the project's modules, and all functions, run again when they are next reached."""
        self.local_modules.clear()
        self.runs.results.clear()
        self.runs.partial.clear()
        self.runs.in_all.clear()

    def requirement(self, name: str) -> list[Fault]:
        """Imports a module on behalf of a project that has no code."""
        return [
            fault._replace(chain=fault.chain[1:])
            for fault in self.guarded(lambda frame: imports.load(frame, name))
            if fault.chain[1:]
        ]

    def unreached_faults(self) -> list[Fault]:
        """In the packages that the project's own code imports."""
        faults: list[Fault] = []

        def look(frame: Frame) -> None:
            for made in list(self.constructed):
                faults.extend(unreached.stale_overrides(frame, made))
            for module in list(self.modules.values()):
                if module.owner in self.imported_by_project:
                    faults.extend(unreached.stale_uses(frame, module))

        self.guarded(look)
        return faults

    def satisfies(self, use: Use) -> bool | None:
        """Whether the one package of this walk has what is used. It reads as little as it can."""
        self.probing = True
        answer: list[Value] = []

        def ask(frame: Frame) -> None:
            holder = value = imports.load(frame, use.module)
            names = use.name.split(".") if use.name else []
            for name in names[:-1] if use.kind in OF_OBJECTS else names:
                if type(value) is Class and name == "__init__":
                    decorators.apply(frame, value)
                if type(value) is Class and name == "__init__" and attributes.member(value, name) is UNSET:
                    frame.fail("TypeError", use)
                holder, value = value, attributes.load(frame, value, name, "ImportError")
            if use.kind == "call":
                frame.fuel = 2  # enough to pass through a decorator's wrapper
                positional: list[Value] = [DATA] * use.positional
                if type(value) is Bound:  # the use counts the receiver
                    del positional[:1]
                elif type(holder) is Class:
                    positional[:1] = [Instance(holder)][: use.positional]
                calls.call(frame, value, Arguments(positional, dict.fromkeys(use.keywords, DATA), use.complete))
            answer.append(suspects.probe(frame, value, use) if use.kind in OF_OBJECTS else value)

        faults = self.guarded(ask)
        if any(fault.use and fault.use.user is None for fault in faults):
            return False
        if not answer:
            return None
        if use.kind in OF_OBJECTS:
            return None if answer[0] is None else bool(answer[0])
        found = answer[0].target if type(answer[0]) is Decorated else answer[0]
        if type(found) in (Class, Function) and found.module.source:
            self.known_home = found.module.source.path
        module = self.modules.get(use.module)
        return True if type(answer[0]) is not Unknown or (module and use.name in module.names) else None

    def guarded(self, work: Callable[[Frame], object]) -> list[Fault]:
        """Do the work in a frame of its own, within the limits, and return the faults that it met."""
        frame = Frame(self, Module("__main__", local=True), {})
        frame.fuel = calls.PROJECT_FUEL
        try:
            work(frame)
        except (OutOfSteps, RecursionError):
            self.reach_limit("steps", frame)
            self.active, self.asking, self.following = set(), set(), set()
            self.depth = self.importing = self.decorating = 0
        return list(frame.faults.values())


def _certain_uses(faults: Iterable[Fault]) -> set[Use]:
    return {fault.use for fault in faults if fault.use and fault.level == SURE and fault.subject is None}
