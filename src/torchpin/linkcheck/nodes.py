"""The code that the walk runs: Python's syntax tree, cut down to what matters and quick to load from the cache.

Names follow the `ast` module, and an operator is the name of its class there, such as "Add".
"""

from __future__ import annotations

from itertools import count

from msgspec import Struct

_TAGS = count()  # a class is stored as its number, which takes one byte


class Node(Struct, frozen=True, array_like=True, tag=lambda _: next(_TAGS), gc=False):
    pass


class Const(Node, frozen=True):
    value: str | int | bool | None


class Name(Node, frozen=True):
    id: str


class Attribute(Node, frozen=True):
    value: Expression
    name: str
    line: int
    called: bool = False


class Call(Node, frozen=True):
    callee: Expression
    positional: Expressions
    keywords: tuple[tuple[str | None, Expression], ...]  # None for **
    line: int


class Sequence(Node, frozen=True):
    items: Expressions
    mutable: bool  # a list or a set, not a tuple


class Dict(Node, frozen=True):
    keys: Expressions
    values: Expressions
    spread: Expressions = ()  # after **


class Subscript(Node, frozen=True):
    value: Expression
    key: Expression


class Slice(Node, frozen=True):
    bounds: Expressions


class BinOp(Node, frozen=True):
    operator: str
    left: Expression
    right: Expression


class UnaryOp(Node, frozen=True):
    operator: str
    operand: Expression


class Compare(Node, frozen=True):
    operators: tuple[str, ...]
    operands: Expressions


class Test(Node, frozen=True):
    value: Expression
    guard: bool = False  # it calls a function whose name suggests that it asks about the environment


class BoolOp(Node, frozen=True):
    is_or: bool
    operands: tuple[Test, ...]


class IfExp(Node, frozen=True):
    test: Test
    body: Expression
    otherwise: Expression


class JoinedStr(Node, frozen=True):
    parts: Expressions


class Starred(Node, frozen=True):
    value: Expression


class Comprehension(Node, frozen=True):
    element: Expression  # for a dict, a pair
    target: Expression
    source: Expression
    test: Test
    is_dict: bool
    nested: bool  # further loops are inside `element`


class Lambda(Node, frozen=True):
    parameters: tuple[str, ...]
    body: Expression


class NamedExpr(Node, frozen=True):
    name: str
    value: Expression


class Opaque(Node, frozen=True):
    """An expression that the walk cannot evaluate. Its parts are still checked for the names they use."""

    parts: Expressions = ()


class Code(Node, frozen=True):
    """A function's parameters and body."""

    positional: tuple[str, ...]
    positional_only: int  # how many of them
    keyword_only: tuple[str, ...]
    defaults: dict[str, Expression]
    vararg: str | None
    kwarg: str | None
    body: Block
    runs_later: bool  # a generator or a coroutine
    annotations: dict[str, tuple[str, ...]] = {}  # the classes that each parameter is said to be
    returns: tuple[str, ...] = ()


class Located(Node, frozen=True):
    line: int


class FunctionDef(Located, frozen=True):
    """The body is lowered to `Code` only when the function is called."""

    name: str
    last_line: int
    decorators: Expressions
    header: Expressions  # the defaults and annotations that run with the `def`


class ClassDef(Located, frozen=True):
    name: str
    bases: Expressions
    metaclass: Expression | None
    decorators: Expressions
    body: Block
    fields: tuple[str, ...]  # the names that the body annotates


class Assign(Located, frozen=True):
    targets: Expressions
    value: Expression
    annotation: tuple[str, ...] = ()


class AugAssign(Located, frozen=True):
    target: Expression
    operator: str
    value: Expression


class Expr(Located, frozen=True):
    value: Expression


class Alias(Located, frozen=True):
    name: str
    asname: str | None


class Import(Located, frozen=True):
    names: tuple[Alias, ...]


class ImportFrom(Located, frozen=True):
    dots: int
    module: str
    names: tuple[Alias, ...]


class If(Located, frozen=True):
    """Also stands for `assert` and `match`."""

    test: Test
    body: Block
    otherwise: Block = ()


class With(Located, frozen=True):
    body: Block  # starts with the statements that enter the managers


class For(Located, frozen=True):
    """Also stands for `while`."""

    target: Expression
    source: Expression
    assigned: tuple[str, ...]  # the names that the body binds
    body: Block
    otherwise: Block


class Handler(Node, frozen=True):
    caught: tuple[str, ...]  # exception names without their module
    alias: str | None = None
    body: Block = ()


class Try(Located, frozen=True):
    body: Block
    handlers: tuple[Handler, ...]
    otherwise: Block = ()
    final: Block = ()


class Return(Located, frozen=True):
    value: Expression


class Raise(Located, frozen=True):
    exception: str  # empty for a bare `raise`


class Jump(Located, frozen=True):
    is_break: bool  # or else `continue`


class Outer(Located, frozen=True):
    names: tuple[str, ...]
    is_global: bool  # or else `nonlocal`


class Delete(Located, frozen=True):
    targets: Expressions


_Operation = BinOp | UnaryOp | Compare | BoolOp | IfExp | NamedExpr | Starred
_Display = Const | Sequence | Dict | JoinedStr | Comprehension | Lambda | Slice
Expression = Name | Attribute | Subscript | Call | _Operation | _Display | Opaque
Expressions = tuple[Expression, ...]

_Binding = FunctionDef | ClassDef | Assign | AugAssign | Import | ImportFrom | Outer | Delete
Statement = _Binding | Expr | If | With | For | Try | Return | Raise | Jump
Block = tuple[Statement, ...]
