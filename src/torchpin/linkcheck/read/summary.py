"""Reduces one module to what it defines, what it declares to type checkers, and the code that runs on import."""

import ast
import re
from collections.abc import Iterable
from functools import cached_property
from importlib.util import decode_source

from msgspec import Struct

from torchpin.linkcheck.nodes import Block, Code
from torchpin.linkcheck.read.encoded import as_block, encoded
from torchpin.linkcheck.read.lower import Lowering, dotted
from torchpin.linkcheck.read.skeleton import Skeleton, without_bodies
from torchpin.parsing.tree import UNPARSABLE, parse_any_version

LARGEST_MODULE = 4_000_000  # bytes
LARGEST_PARSE = 1_500_000  # characters given to the parser, which needs about 100 bytes of memory for each

_POSTPONED_ANNOTATIONS = re.compile(r"from __future__ import[ (\w,]{0,200}annotations")
_GLOBAL = re.compile(r"global ([\w, ]+)")
_WRITES_OWN_NAMES = (  # apart, because a pattern that starts with plain text is searched for much faster
    re.compile(r"globals\(\)(?:\[[^\n]{0,200}\] *=[^=]|\.update|\.setdefault)"),
    re.compile(r"setattr\(\s*+_?sys\.modules"),
    re.compile(r"__all__\.append"),
)
_CHANGES_PATH = re.compile(r"__path__(?: *\+?=[^=]|\.(?:app|ext|ins))")


class Link(Struct, frozen=True, array_like=True):
    """`from <dots><module> import <name>`, as only a type checker reads it."""

    dots: int
    module: str
    name: str
    conditional: bool


class Summary(Struct, frozen=True, array_like=True, dict=True):
    encoded_body: bytes | Block
    joined_names: str  # few modules are asked for their names, and a set takes ten times the memory
    stars: tuple[tuple[int, str], ...]  # `import *` at run time
    links: dict[str, Link]  # imports that only a type checker follows
    declared_stars: tuple[tuple[int, str], ...]  # `import *` that only a type checker follows
    exported: frozenset[str] | None  # __all__, when it is one literal
    rebound: frozenset[str]  # named by a `global` statement
    writes_own_names: bool  # a function adds names to the module
    hooks_imports: bool  # touches sys.meta_path or __path__
    extends_path: bool  # touches sys.path
    reaches_callers: bool  # touches the globals of a calling frame

    @cached_property
    def names(self) -> frozenset[str]:
        """Those that are bound anywhere at the top level, for type checkers too."""
        return frozenset(self.joined_names.split())

    @property
    def body(self) -> Block:
        """Decoded at each use."""
        return as_block(self.encoded_body)


def decode(content: bytes) -> str | None:
    try:
        return decode_source(content)
    except (SyntaxError, LookupError, UnicodeError):
        return None


def parse(source: str) -> ast.Module:
    if len(source) > LARGEST_PARSE:
        raise ValueError("too long to parse")
    return parse_any_version(source)[0]


def annotations_run(source: str) -> bool:
    return not _POSTPONED_ANNOTATIONS.search(source)


def summarise(source: str, *, stub: bool = False) -> Summary | None:
    """None for text that is too long, or is not Python 3."""
    if len(source) > LARGEST_MODULE:
        return None
    annotated = not stub and annotations_run(source)
    cut = without_bodies(source, annotated)
    for skeleton in (cut, None) if cut else (None,):
        try:
            tree = parse(skeleton.text if skeleton else source)
            body = () if stub else Lowering(skeleton=skeleton, annotations_run=annotated).block(tree.body)
            found = _Declarations(skeleton)
            found.read(tree.body, typing_only=stub, conditional=False)
        except UNPARSABLE:
            continue
        return Summary(
            encoded(body),
            " ".join(sorted(found.names)),
            tuple(found.stars),
            found.links,
            tuple(found.declared_stars),
            found.exported if source.count("__all__") == 1 else None,
            frozenset(name.strip() for names in _GLOBAL.findall(source) for name in names.split(",")),
            _writes_in_functions(source, cut.text if cut else ""),
            "meta_path" in source or "declare_namespace" in source or bool(_CHANGES_PATH.search(source)),
            "sys.path" in source or "addsitedir" in source,
            "f_globals" in source,
        )
    return None


def lower_function(lines: list[str], first: int, last: int) -> Code | None:
    """The function on these lines. None if they do not parse as one."""
    text = "\n".join(lines[first - 1 : last]) + "\n"
    indented = text[:1].isspace()
    lowering = Lowering(skipped_lines=first - 1 - indented)
    try:
        tree = parse("if 1:\n" + text if indented else text)
        node = tree.body[0].body[0] if isinstance(tree.body[0], ast.If) else tree.body[0]
        return lowering.function(node) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) else None
    except (*UNPARSABLE, IndexError):
        return None


def _writes_in_functions(source: str, skeleton: str) -> bool:
    """Whether a function body adds names to the module. Writes at the top level do not count: the walk runs them."""
    return any(
        pattern.search(source) and len(pattern.findall(source)) > len(pattern.findall(skeleton))
        for pattern in _WRITES_OWN_NAMES
    )


def _is_for_type_checkers(test: ast.expr) -> bool:
    if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.Or):
        return any(map(_is_for_type_checkers, test.values))
    return dotted(test).endswith("TYPE_CHECKING")


class _Declarations:
    def __init__(self, skeleton: Skeleton | None) -> None:
        self._functions = skeleton.functions if skeleton else {}
        self.names: set[str] = set()
        self.stars: list[tuple[int, str]] = []
        self.links: dict[str, Link] = {}
        self.declared_stars: list[tuple[int, str]] = []
        self.exported: frozenset[str] | None = None

    def read(self, body: Iterable[ast.stmt], typing_only: bool, conditional: bool) -> None:
        for node in body:
            match node:
                case ast.FunctionDef() if node.lineno in self._functions:
                    self.names.update(function.name for function in self._functions[node.lineno])
                case ast.FunctionDef() | ast.ClassDef() | ast.AsyncFunctionDef():
                    self.names.add(node.name)
                case ast.ImportFrom():
                    self._read_import(node, typing_only, conditional)
                case ast.Import():
                    self.names.update(alias.asname or alias.name.partition(".")[0] for alias in node.names)
                case ast.Assign():
                    self._read_targets(node.targets)
                    self._read_exports(node)
                case ast.AnnAssign():
                    self._read_targets([node.target])
                case ast.If():
                    declares = _is_for_type_checkers(node.test)
                    self.read(node.body, typing_only or declares, conditional or not declares)
                    self.read(node.orelse, typing_only, True)
                case ast.Try():
                    handled = [statement for handler in node.handlers for statement in handler.body]
                    self.read([*node.body, *handled, *node.orelse, *node.finalbody], typing_only, True)
                case ast.With() | ast.For() | ast.While():
                    self.read(node.body, typing_only, True)

    def _read_import(self, node: ast.ImportFrom, typing_only: bool, conditional: bool) -> None:
        for alias in node.names:
            if alias.name == "*":
                (self.declared_stars if typing_only else self.stars).append((node.level, node.module or ""))
                continue
            self.names.add(alias.asname or alias.name)
            if typing_only:
                self.links[alias.asname or alias.name] = Link(node.level, node.module or "", alias.name, conditional)

    def _read_targets(self, targets: Iterable[ast.expr]) -> None:
        for target in targets:
            if isinstance(target, ast.Name):
                self.names.add(target.id)
            elif isinstance(target, ast.Tuple | ast.List):
                self._read_targets(target.elts)

    def _read_exports(self, node: ast.Assign) -> None:
        target, value = node.targets[0], node.value
        if isinstance(target, ast.Name) and target.id == "__all__" and isinstance(value, ast.List | ast.Tuple):
            words = [item.value for item in value.elts if isinstance(item, ast.Constant)]
            if len(words) == len(value.elts):
                self.exported = frozenset(map(str, words))
