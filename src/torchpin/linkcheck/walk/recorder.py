"""Notes what the project's own code mentions while the walk runs it.

The walk runs a body (a module or a function) once for many callers. So each mention is noted relative to the start of
its body, and `mentions` then works out, from the calls and imports between bodies, how each body is reached.
"""

from __future__ import annotations

from array import array
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cache, lru_cache, partial
from typing import NamedTuple

from torchpin.linkcheck import nodes
from torchpin.linkcheck.read.source import Source
from torchpin.linkcheck.walk.frame import MAYBE, SURE, Frame
from torchpin.linkcheck.walk.values import Function, Module, Value, is_constant
from torchpin.model.mention import CallShape, Certainty, Mention, MentionKind, catches
from torchpin.model.mention_index import Context, MentionIndex, Place, packed
from torchpin.model.use_pattern import UsePattern

_Body = tuple[Module, int]  # with the first line of a function, or 0
_Site = tuple[Module, int, Certainty, frozenset[str], bool]  # a body, and how surely a point in it is reached
_Notes = dict[tuple[str, CallShape | None], "array[int]"]  # each is a site's number times _LINES, plus a line

NOTED = frozenset({nodes.Name, nodes.Attribute, nodes.Const})  # by `Recorder.expression`

_LINES = 1 << 32


class _Reach(NamedTuple):
    certainty: Certainty
    caught: frozenset[str] = frozenset()
    side: bool = False
    opt_in: bool = False

    def then(self, further: _Reach) -> _Reach:
        return _shared_reach(
            min(self.certainty, further.certainty),
            self.caught | further.caught,
            self.side or further.side,
            self.opt_in or further.opt_in,
        )

    def in_file(self, path: str) -> Context:
        return Context(path, self.certainty, self.side, tuple(sorted(self.caught)), self.opt_in)

    def covers(self, other: _Reach) -> bool:
        return (
            self.certainty >= other.certainty
            and self.caught <= other.caught
            and self.side <= other.side
            and self.opt_in <= other.opt_in
        )


_ALWAYS = _Reach(SURE)
_NEVER_MISSING = _Reach(SURE, frozenset({"AttributeError", "ImportError"}))

# Few differ, so equal ones are one object.
_shared_reach = cache(_Reach)
_shared_shape = lru_cache(10_000)(CallShape)


class Recorder:
    """It may leave out whatever fits none of `patterns`, which are items of rules' `uses`. With None, it keeps all."""

    def __init__(self, patterns: Collection[str] | None) -> None:
        self._wants_nothing = patterns is not None and not patterns
        self._wants = None if patterns is None else _test_for(patterns)
        # There may be millions of notes, so each is one integer. Dicts stand for sets, so that answers repeat.
        self._sites: dict[_Site, int] = {}
        self._names: _Notes = defaultdict(partial(array, "Q"))
        self._strings: _Notes = defaultdict(partial(array, "Q"))
        self._imports: dict[tuple[MentionKind, str, int], None] = {}
        self._leads_to: dict[_Body, dict[tuple[_Body, _Reach], None]] = defaultdict(dict)
        self._defines: dict[_Body, dict[_Body, None]] = defaultdict(dict)
        self._given: dict[str, Value] = {}  # dotted names that the project has set on what it imports
        self._switches: set[str] = set()
        self._starts: list[tuple[_Body, _Reach]] = []
        self._always_caught: dict[tuple[Source | None, int], frozenset[str]] = {}  # a file may run more than once
        self._imported: dict[Module, dict[str, dict[tuple[str, _Reach], None]]] = defaultdict(dict)
        self._imported_anywhere: dict[str, dict[tuple[str, _Reach], None]] = defaultdict(dict)
        self._from_project: dict[Module, set[str]] = defaultdict(set)  # names that it takes from other own modules

    def start(self, module: Module, certainty: Certainty, side: bool) -> None:
        self._starts.append(((module, 0), _Reach(certainty, side=side)))

    def enter(self, frame: Frame, callee: Function | Module) -> None:
        """The project calls one of its functions, or imports one of its modules."""
        body, reach = _body(callee), _reach(frame)
        self._leads_to[_body_of(frame)][body, reach] = None
        self._always_caught[_in_file(body)] = self._always_caught.get(_in_file(body), reach.caught) & reach.caught

    def is_always_caught(self, function: Function, exception: str) -> bool:
        """True if the function was called, and every call survives that exception."""
        return catches(self._always_caught.get(_in_file(_body(function)), ()), exception)

    def is_switch(self, test: nodes.Expression) -> bool:
        """Whether this is `args.name`, for a command-line switch of that name that is off by default."""
        return type(test) is nodes.Attribute and test.name in self._switches

    def outside_names(self, module: Module, names: Iterable[str]) -> Iterator[str]:
        """Yield in full those of a module's dotted names that start with an import from outside the project."""
        imported = self._imported[module]
        for name in names:
            root, dot, rest = name.partition(".")
            for origin, _ in imported.get(root, ()):
                yield origin + dot + rest

    def statement(self, frame: Frame, node: nodes.Statement) -> None:
        match node:
            case nodes.Import():
                for each in node.names:
                    origin = each.name if each.asname else each.name.partition(".")[0]
                    self._import(frame, each.name, each.name, each.line, each.asname or origin, origin)
            case nodes.ImportFrom():
                for each in node.names:
                    module, full = "" if node.dots else node.module, f"{node.module}.{each.name}"
                    self._import(frame, module, full, each.line, each.asname or each.name, full)
            case nodes.FunctionDef():
                self._note(frame, node.name, node.line)
                self._defines[_body_of(frame)][frame.module, node.line] = None

    def assignment(self, frame: Frame, target: nodes.Attribute) -> None:
        self._give(frame, target.value, target.name)
        self.expression(frame, target)

    def expression(self, frame: Frame, node: nodes.Expression) -> None:
        if self._wants_nothing:
            return
        if type(node) is nodes.Name:
            self._name(frame, node, frame.line)
        elif type(node) is nodes.Attribute:
            self._name(frame, node, node.line)
        elif type(node) is nodes.Const and isinstance(node.value, str):
            self._strings[node.value, None].append(self._place(frame, frame.line))

    def call(self, frame: Frame, node: nodes.Call, values: Mapping[str, Value]) -> None:
        """`values` are those of its keywords."""
        keywords: tuple[str, ...] = ()
        if node.keywords:
            keywords = tuple([name for name, _ in node.keywords if name])
            if "action" in keywords:
                self._switches.update(_switch_declared(node))
        positional = len([each for each in node.positional if type(each) is not nodes.Starred])
        off = tuple([name for name in keywords if is_constant(value := values[name]) and not value])
        shape = _shared_shape(positional, keywords, len(keywords) < len(node.keywords), off)
        match node:
            case nodes.Call(callee=nodes.Name("setattr"), positional=(holder, nodes.Const(str(name)), _)):
                self._give(frame, holder, name)
        self._name(frame, node.callee, node.line, shape)
        for keyword in keywords:
            self._note(frame, keyword, node.line)

    def mentions(self) -> MentionIndex:
        """Call it once, when the walk is over: it frees the notes as it files them."""
        reaches = self._reaches()
        contexts: dict[Context, int] = {}
        at_site: list[tuple[int, ...]] = []
        for module, first, certainty, caught, opt_in in self._sites:
            ways = (outer.then(_Reach(certainty, caught, opt_in=opt_in)) for outer in reaches[module, first])
            here = [way.in_file(module.source.path) for way in ways] if module.source else []
            at_site.append(tuple([contexts.setdefault(context, len(contexts)) for context in here]))
        numbered = tuple(contexts)
        imports = (
            Mention(kind, text, path, place % _LINES, certainty, side, caught, None, opt_in)
            for kind, text, place in self._imports
            for path, certainty, side, caught, opt_in in map(numbered.__getitem__, at_site[place // _LINES])
        )
        names, strings = _by_text(self._names, at_site), _by_text(self._strings, at_site)
        return MentionIndex(tuple(dict.fromkeys(imports)), numbered, names, strings)

    def _reaches(self) -> dict[_Body, list[_Reach]]:
        """For each body, the ways in which it is reached, less those that another covers."""
        found: dict[_Body, list[_Reach]] = defaultdict(list)
        pending = deque(self._starts)
        while pending:
            body, reach = pending.popleft()
            if not any(known.covers(reach) for known in found[body]):
                found[body] = [*(known for known in found[body] if not reach.covers(known)), reach]
                pending += ((callee, reach.then(step)) for callee, step in self._leads_to.get(body, ()))
                # A function that is defined may be called in ways that the walk cannot follow.
                for function in self._defines.get(body, ()):
                    caught = self._always_caught.get(_in_file(function), frozenset())
                    pending.append((function, _shared_reach(MAYBE, caught, reach.side)))
        return found

    def _import(self, frame: Frame, module: str, full: str, line: int, bound: str, origin: str) -> None:
        """`module` is empty for a relative import. The name `bound` stands for `origin` from here on."""
        importer = frame.module.source.path if frame.module.source else ""
        if not module or frame.walk.finder.own.finds(full.removesuffix(".*"), importer):
            self._from_project[frame.module].add(bound)
            return
        taken, place = full.removesuffix(".*"), self._place(frame, line)
        self._imports["import", module, place] = self._imports["name", taken, place] = None
        self._note(frame, taken, line)
        # If the import may fail, so that a fallback binds the name, its uses are as safe as the import.
        fallback = frozenset({"ImportError"} if catches(frame.caught, "ImportError") else ())
        meaning = origin, _shared_reach(frame.level, fallback)
        self._imported[frame.module].setdefault(bound, {})[meaning] = None
        self._imported_anywhere[bound][meaning] = None

    def _give(self, frame: Frame, holder: nodes.Expression, name: str) -> None:
        """The project sets an attribute. If it is one of something imported, it is not missing from here on."""
        root, rest = _split(holder)
        for origin, _ in self._imported[frame.module].get(root, ()):
            frame.walk.changes.note_write(frame, self._given, full := f"{origin}{rest}.{name}")
            self._given[full] = True

    def _is_given(self, frame: Frame, name: str) -> bool:
        """Whether the project has set this dotted name, or one that holds it."""
        while name:
            if name in self._given:
                frame.walk.changes.note_read(frame, self._given, name)
                return True
            name = name.rpartition(".")[0]
        return False

    def _name(self, frame: Frame, node: nodes.Expression, line: int, call: CallShape | None = None) -> None:
        root, rest = _split(node)
        if not root:
            if rest:
                self._note(frame, rest[1:], line, call)
            return
        for origin, reach in self._meanings(frame.module, root):
            self._note(frame, origin + rest, line, call, reach)

    def _meanings(self, module: Module, name: str) -> list[tuple[str, _Reach]]:
        imported = self._imported[module]
        if name in imported:
            return list(imported[name])
        meanings, own = [(name, _ALWAYS)], self._from_project[module]
        if name in own or "*" in own:
            meanings += self._imported_anywhere.get(name, ())
        if "*" in imported and name not in module.names:
            meanings += [(origin.removesuffix("*") + name, reach) for origin, reach in imported["*"]]
        return meanings

    def _note(
        self, frame: Frame, name: str, line: int, call: CallShape | None = None, binding: _Reach = _ALWAYS
    ) -> None:
        if self._wants is None or self._wants(name, call):
            if self._given and self._is_given(frame, name):
                binding = binding.then(_NEVER_MISSING)
            self._names[name, call].append(self._place(frame, line, binding))

    def _place(self, frame: Frame, line: int, binding: _Reach = _ALWAYS) -> int:
        """`binding` says how surely the name has the meaning that is being noted."""
        module, first = _body_of(frame)
        if binding is _ALWAYS:
            site = module, first, frame.level, frame.caught, frame.opt_in
        else:
            site = module, first, min(frame.level, binding.certainty), frame.caught | binding.caught, frame.opt_in
        return self._sites.setdefault(site, len(self._sites)) * _LINES + line


def _split(node: nodes.Expression) -> tuple[str, str]:
    """The variable that a chain of attributes starts from, or "" if it starts from something else; and the rest."""
    rest = ""
    while type(node) is nodes.Attribute:
        rest, node = f".{node.name}{rest}", node.value
    return node.id if type(node) is nodes.Name else "", rest


def _test_for(patterns: Collection[str]) -> Callable[[str, CallShape | None], bool]:
    by_word: dict[str, list[UsePattern]] = defaultdict(list)  # a word that each match has; "" if there is none
    for pattern in (UsePattern(text) for text in patterns if not text.startswith('"')):
        by_word[pattern.words[-1] if pattern.words else ""].append(pattern)

    @lru_cache(20_000)
    def fits_any(name: str, call: CallShape | None) -> bool:
        likely = [pattern for word in ("", *name.split(".")) for pattern in by_word.get(word, ())]
        return any(pattern.fits_call(call) and pattern.fits_name(name) for pattern in likely)

    return fits_any


def _by_text(notes: _Notes, at_site: list[tuple[int, ...]]) -> dict[str, bytes]:
    """`at_site` has the numbers of each site's contexts."""
    calls = defaultdict(list)
    for text, call in notes:
        calls[text].append(call)

    def places(noted: array[int]) -> list[Place]:
        return [(context, each % _LINES) for each in dict.fromkeys(noted) for context in at_site[each // _LINES]]

    return {text: packed([(call, places(notes.pop((text, call)))) for call in calls[text]]) for text in calls}


def _switch_declared(call: nodes.Call) -> list[str]:
    """The attribute that argparse's `add_argument(..., action="store_true")` sets, unless it has a default."""
    given = {name: value.value for name, value in call.keywords if type(value) is nodes.Const}
    if given.get("action") != "store_true" or given.get("default"):
        return []
    flags = [str(each.value) for each in call.positional if type(each) is nodes.Const]
    names = [given["dest"]] if "dest" in given else [flag[2:] for flag in flags if flag.startswith("--")]
    return [str(name).replace("-", "_") for name in names[:1]]


def _reach(frame: Frame) -> _Reach:
    return _shared_reach(frame.level, frame.caught, False, frame.opt_in)


def _body(code: Function | Module) -> _Body:
    return (code.module, code.first) if isinstance(code, Function) else (code, 0)


def _in_file(body: _Body) -> tuple[Source | None, int]:
    return body[0].source, body[1]


def _body_of(frame: Frame) -> _Body:
    """A class body belongs to the code around it."""
    while (function := frame.function) is None:
        if frame.parent is None:
            return frame.module, 0
        frame = frame.parent
    return function.module, function.first
