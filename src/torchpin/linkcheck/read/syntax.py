"""Finds syntax, and annotations, that an older Python cannot run."""

import ast
import re
from collections.abc import Iterable, Iterator

from torchpin.linkcheck.read.skeleton import without_prose
from torchpin.linkcheck.read.summary import LARGEST_PARSE, annotations_run
from torchpin.parsing.tree import UNPARSABLE, parse_any_version

Feature = tuple[tuple[int, int], int, str, str]  # the first Python that has it, line, what it is, what is raised

_SYNTAX = {
    "NamedExpr": ((3, 8), "the := operator"),
    "Match": ((3, 10), "a match statement"),
    "TryStar": ((3, 11), "except*"),
    "TypeAlias": ((3, 12), "a type statement"),
    "TypeVar": ((3, 12), "a type parameter"),
    "TemplateStr": ((3, 14), "a t-string"),
}
_CONTAINERS = frozenset({"list", "dict", "tuple", "set", "frozenset", "type"})
_TYPES = _CONTAINERS | {"str", "int", "float", "bool", "bytes"}

# Text that each version's features must contain, so that most files need no second parse. A pattern that starts with
# plain text is searched for much faster, and the more so the rarer its first letter is.
_CODE_HINTS = [
    ((3, 8), re.compile(r":=")),
    ((3, 8), re.compile(r"/(?<=[\s,]/)\s*+[,)]")),
    ((3, 10), re.compile(r"\n *+case [^\n=]{1,200}:")),
    ((3, 11), re.compile(r"xcept ?\*")),
    ((3, 12), re.compile(r"\n *+(?:type \w++(?:\[| =)|(?:def|class) \w++\[)")),
    ((3, 13), re.compile(r"\n *+(?:type|def|class) \w++\[[^(]{0,200}=")),
    ((3, 14), re.compile(r"xcept\*? [\w.]++,")),
    ((3, 14), re.compile(r"""t(?<=[ (\[=]t)["']""")),
    ((3, 15), re.compile(r"lazy(?<![\w.]lazy) (?:import|from) ")),
]
_ANNOTATION_HINTS = [
    *(((3, 9), re.compile(rf"{start} (?:\w++\[)?(?:list|dict|tuple|set|frozenset|type)\[")) for start in ":>"),
    ((3, 10), re.compile(r"\| (?:None|str|int|float|bool|bytes)\b")),
]
_IN_FIELD = r"(?!\1)[^\n\\{}]"
_FIELD_LEFT_OPEN = re.compile(
    rf"""f(?<![^\WrR]f)(["'])(?:(?!\1)[^\n{{]|\{{\{{|\{{(?:{_IN_FIELD}|\{{(?:{_IN_FIELD})*+\}})*+\}})*+\{{"""
)


def features(source: str, python: tuple[int, ...]) -> tuple[Feature, ...]:
    """The first use of each feature that this Python lacks."""
    annotated = python < (3, 10) and annotations_run(source)
    if len(source) > LARGEST_PARSE or not _is_hinted("\n" + source, python, annotated):
        return ()
    try:
        tree, replaced = parse_any_version(source)
        found = [*_syntax(tree), *((*each, "SyntaxError") for each in replaced)]
        if annotated:
            found += _annotation_features(tree)
    except UNPARSABLE:
        return ()
    return tuple({feature[2]: feature for feature in sorted(found, reverse=True) if feature[0] > python}.values())


def _is_hinted(text: str, python: tuple[int, ...], annotated: bool) -> bool:
    if python < (3, 12) and _FIELD_LEFT_OPEN.search(text):
        return True
    hints = _CODE_HINTS + _ANNOTATION_HINTS if annotated else _CODE_HINTS
    met = [hint for version, hint in hints if python < version and hint.search(text)]
    code = without_prose(text) if met else ""
    return any(hint.search(code) for hint in met)


def _syntax(tree: ast.Module) -> Iterator[Feature]:
    for node in ast.walk(tree):
        if known := _SYNTAX.get(type(node).__name__):
            yield known[0], getattr(node, "lineno", 1), known[1], "SyntaxError"
        elif isinstance(node, ast.arguments) and node.posonlyargs:
            yield (3, 8), node.posonlyargs[0].lineno, "a positional-only parameter", "SyntaxError"


def _annotation_features(tree: ast.Module) -> Iterator[Feature]:
    shadowed = {node.asname or node.name for node in ast.walk(tree) if isinstance(node, ast.alias)}
    shadowed |= {node.name for node in tree.body if isinstance(node, ast.ClassDef)}
    for annotation in _unconditional_annotations(tree.body):
        for node in ast.walk(annotation):
            if isinstance(node, ast.Subscript) and isinstance(node.value, ast.Name):
                if node.value.id in _CONTAINERS - shadowed:
                    yield (3, 9), node.lineno, "an annotation such as list[int]", "TypeError"
            elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr):
                sides = [node.left, node.right]
                if all(isinstance(s, ast.Constant) or (isinstance(s, ast.Name) and s.id in _TYPES) for s in sides):
                    yield (3, 10), node.lineno, "an annotation such as int | None", "TypeError"


def _unconditional_annotations(body: Iterable[ast.stmt]) -> Iterator[ast.expr]:
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield from _unconditional_annotations(node.body)
        elif isinstance(node, ast.AnnAssign):
            yield node.annotation
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            annotations = [parameter.annotation for parameter in node.args.args + node.args.kwonlyargs]
            yield from filter(None, [*annotations, node.returns])
