"""Lowers Python's syntax tree to the nodes that the walk runs."""

import ast
from collections.abc import Iterable, Iterator, Sequence

from torchpin.linkcheck import guesses, nodes
from torchpin.linkcheck.nodes import Block, Expression, Expressions, Statement
from torchpin.linkcheck.read.annotations import class_names
from torchpin.linkcheck.read.skeleton import Skeleton

OPAQUE = nodes.Opaque()
NONE = nodes.Const(None)
LONGEST_TEXT = 200
LONGEST_LITERAL = 300


def dotted(node: ast.AST) -> str:
    if isinstance(node, ast.Attribute):
        return f"{dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def _unless_lazy(node: ast.stmt, lowered: nodes.Statement) -> nodes.Statement:
    """A `lazy import` runs only if its name is used, so it counts as conditional."""
    return nodes.If(lowered.line, nodes.Test(OPAQUE), (lowered,)) if getattr(node, "is_lazy", False) else lowered


def _fields(body: Iterable[ast.stmt]) -> tuple[str, ...]:
    names: list[str] = []
    for node in body:
        if isinstance(node, ast.AnnAssign):
            names.append(dotted(node.target))
        elif isinstance(node, ast.If):
            names += _fields(node.body + node.orelse)
    return tuple(names)


class Lowering:
    """`skeleton` is given if the tree came from its text."""

    def __init__(
        self, *, skeleton: Skeleton | None = None, annotations_run: bool = False, skipped_lines: int = 0
    ) -> None:
        self._skipped = skipped_lines
        self._skeleton = skeleton
        self._annotations_run = annotations_run
        self._yields = False
        self._guards = 0  # calls so far that ask about the environment
        self._stored: list[str] = []  # the names assigned so far

    def block(self, body: Iterable[ast.stmt]) -> Block:
        block: list[Statement] = []
        for node in body:
            if self._skeleton and isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                block += self._put_back(node, self._skeleton)
            elif lowered := self._statement(node):
                block.append(_unless_lazy(node, lowered))
        return tuple(block)

    def function(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> nodes.Code:
        takes = node.args
        positional = tuple(parameter.arg for parameter in takes.posonlyargs + takes.args)
        keyword_only = tuple(parameter.arg for parameter in takes.kwonlyargs)
        given = [*zip(positional[::-1], takes.defaults[::-1], strict=False)]
        given += [(name, value) for name, value in zip(keyword_only, takes.kw_defaults, strict=True) if value]
        defaults = {name: self.expression(value) for name, value in given}
        body = self.block(node.body)
        vararg, kwarg = (star.arg if star else None for star in (takes.vararg, takes.kwarg))
        runs_later = self._yields or isinstance(node, ast.AsyncFunctionDef)
        signature = positional, len(takes.posonlyargs), keyword_only, defaults, vararg, kwarg
        annotated = {
            each.arg: class_names(each.annotation) for each in takes.args + takes.kwonlyargs if each.annotation
        }
        return nodes.Code(*signature, body, runs_later, annotated, class_names(node.returns))

    def _statement(self, node: ast.stmt) -> Statement | None:
        line, value, block = self._skipped + node.lineno, self.expression, self.block
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                return self._definition(node)
            case ast.Assign():
                return nodes.Assign(line, self._all(node.targets), value(node.value))
            case ast.ImportFrom():
                return nodes.ImportFrom(line, node.level, node.module or "", self._aliases(node.names))
            case ast.Expr():
                return None if isinstance(node.value, ast.Constant) else nodes.Expr(line, value(node.value))
            case ast.Import():
                return nodes.Import(line, self._aliases(node.names))
            case ast.ClassDef():
                bases, decorators = self._all(node.bases), self._all(node.decorator_list)
                metaclass = next((value(word.value) for word in node.keywords if word.arg == "metaclass"), None)
                return nodes.ClassDef(
                    line, node.name, bases, metaclass, decorators, block(node.body), _fields(node.body)
                )
            case ast.If():
                if dotted(node.test).endswith("TYPE_CHECKING"):
                    return nodes.If(line, nodes.Test(nodes.Const(False)), (), block(node.orelse))
                return nodes.If(line, self._test(node.test), block(node.body), block(node.orelse))
            case ast.Return():
                return nodes.Return(line, value(node.value) if node.value else NONE)
            case ast.AnnAssign():
                annotation = class_names(node.annotation)
                return nodes.Assign(line, (value(node.target),), value(node.value), annotation) if node.value else None
            case ast.AugAssign():
                return nodes.AugAssign(line, value(node.target), type(node.op).__name__, value(node.value))
            case ast.Try() | ast.TryStar():
                handlers = tuple(nodes.Handler(_caught(one.type), one.name, block(one.body)) for one in node.handlers)
                return nodes.Try(line, block(node.body), handlers, block(node.orelse), block(node.finalbody))
            case ast.For() | ast.AsyncFor():
                target, source = value(node.target), value(node.iter)
                return nodes.For(line, target, source, *self._loop_body(node.body), block(node.orelse))
            case ast.While():
                test, (assigned, body) = self._test(node.test), self._loop_body(node.body)
                return nodes.For(line, OPAQUE, OPAQUE, assigned, (nodes.If(line, test, body),), block(node.orelse))
            case ast.With() | ast.AsyncWith():
                return self._with(node)
            case ast.Raise():
                raised = node.exc.func if isinstance(node.exc, ast.Call) else node.exc
                return nodes.Raise(line, dotted(raised).rpartition(".")[2] if raised else "")
            case ast.Assert():
                return nodes.If(line, self._test(node.test), (), (nodes.Raise(line, "AssertionError"),))
            case ast.Break() | ast.Continue():
                return nodes.Jump(line, isinstance(node, ast.Break))
            case ast.Global() | ast.Nonlocal():
                return nodes.Outer(line, tuple(node.names), isinstance(node, ast.Global))
            case ast.Delete():
                return nodes.Delete(line, self._all(node.targets))
            case ast.Match():
                cases = tuple(nodes.If(line, nodes.Test(OPAQUE), block(case.body)) for case in node.cases)
                return nodes.If(line, nodes.Test(value(node.subject), guard=True), cases, cases)
        if type(node).__name__ == "TypeAlias":  # Python 3.12
            return nodes.Assign(line, (value(vars(node)["name"]),), OPAQUE)
        return None

    def _loop_body(self, body: Iterable[ast.stmt]) -> tuple[tuple[str, ...], Block]:
        """Return the names that it assigns, and the body itself."""
        before, lowered = len(self._stored), self.block(body)
        return tuple(sorted(set(self._stored[before:]))), lowered

    def _definition(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> nodes.FunctionDef:
        header = [*node.args.defaults, *filter(None, node.args.kw_defaults)]
        last_line = self._skipped + (node.end_lineno or 0)
        if self._annotations_run:
            header += [each.annotation for each in node.args.args + node.args.kwonlyargs if each.annotation]
        decorators, uses = self._all(node.decorator_list), self._opaque(header).parts if header else ()
        return nodes.FunctionDef(self._skipped + node.lineno, node.name, last_line, decorators, uses)

    def _put_back(self, node: ast.FunctionDef | ast.AsyncFunctionDef, skeleton: Skeleton) -> Iterator[Statement]:
        """Yield the functions that this empty one stands for. Its decorators are the first one's."""
        if node.lineno not in skeleton.functions:
            raise SyntaxError("a function escaped the cut")
        decorators = self._all(node.decorator_list)
        for name, line, last_line, header in skeleton.functions[node.lineno]:
            yield nodes.FunctionDef(line, name, last_line, decorators, tuple([_looked_up(use, line) for use in header]))
            decorators = ()

    def _with(self, node: ast.With | ast.AsyncWith) -> nodes.With:
        line, body = self._skipped + node.lineno, self.block(node.body)
        entered: list[Statement] = []
        for item in node.items:
            manager = item.context_expr
            if item.optional_vars:
                entering = nodes.Call(nodes.Attribute(self.expression(manager), "__enter__", line), (), (), line)
                entered.append(nodes.Assign(line, (self.expression(item.optional_vars),), entering))
            else:
                entered.append(nodes.Expr(line, self.expression(manager)))
            if isinstance(manager, ast.Call) and guesses.may_catch(name := dotted(manager.func).rpartition(".")[2]):
                caught = _caught(ast.Tuple(manager.args) if name == "suppress" else None)
                body = (nodes.Try(line, body, (nodes.Handler(caught),)),)
        return nodes.With(line, (*entered, *body))

    def expression(self, node: ast.expr) -> Expression:
        value = self.expression
        match node:
            case ast.Name():
                if type(node.ctx) is ast.Store:
                    self._stored.append(node.id)
                return nodes.Name(node.id)
            case ast.Constant(value=constant):
                if isinstance(constant, str):
                    return nodes.Const(constant) if len(constant) <= LONGEST_TEXT else OPAQUE
                if isinstance(constant, int):
                    return nodes.Const(constant) if constant.bit_length() < 64 else OPAQUE
                return NONE if constant is None else OPAQUE
            case ast.Attribute():
                return nodes.Attribute(value(node.value), node.attr, self._skipped + (node.end_lineno or 0))
            case ast.Call():
                keywords = tuple([(word.arg, value(word.value)) for word in node.keywords])
                if type(callee := value(node.func)) is nodes.Attribute:
                    callee = nodes.Attribute(callee.value, callee.name, callee.line, called=True)
                    self._guards += guesses.asks_about_environment(callee.name)
                elif type(callee) is nodes.Name:
                    self._guards += guesses.asks_about_environment(callee.id)
                return nodes.Call(callee, self._all(node.args), keywords, self._skipped + node.lineno)
            case ast.Tuple() | ast.List() | ast.Set():
                items = self._all(node.elts)
                if len(items) > LONGEST_LITERAL and not all(type(item) is nodes.Const for item in items):
                    return self._opaque(node.elts)
                return nodes.Sequence(items, not isinstance(node, ast.Tuple))
            case ast.Subscript():
                return nodes.Subscript(value(node.value), value(node.slice))
            case ast.Dict():
                if len(node.keys) > LONGEST_LITERAL:
                    return self._opaque(node.values)
                pairs = list(zip(node.keys, node.values, strict=True))
                values, spread = [each for key, each in pairs if key], [each for key, each in pairs if not key]
                return nodes.Dict(self._all(filter(None, node.keys)), self._all(values), self._all(spread))
            case ast.BinOp():
                return nodes.BinOp(type(node.op).__name__, value(node.left), value(node.right))
            case ast.Compare():
                operators = tuple([type(operator).__name__ for operator in node.ops])
                return nodes.Compare(operators, self._all([node.left, *node.comparators]))
            case ast.BoolOp():
                return nodes.BoolOp(isinstance(node.op, ast.Or), tuple(map(self._test, node.values)))
            case ast.UnaryOp():
                return nodes.UnaryOp(type(node.op).__name__, value(node.operand))
            case ast.IfExp():
                return nodes.IfExp(self._test(node.test), value(node.body), value(node.orelse))
            case ast.JoinedStr():
                return nodes.JoinedStr(self._all(node.values))
            case ast.FormattedValue():
                plain = node.conversion == -1 and not node.format_spec
                return value(node.value) if plain else self._opaque([node.value])
            case ast.Starred():
                return nodes.Starred(value(node.value))
            case ast.Slice():
                return nodes.Slice(tuple(value(end) if end else NONE for end in (node.lower, node.upper, node.step)))
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp():
                return self._comprehension(value(node.elt), node.generators, is_dict=False)
            case ast.DictComp():
                return self._comprehension(value(ast.Tuple([node.key, node.value])), node.generators, is_dict=True)
            case ast.NamedExpr():
                self._stored.append(node.target.id)
                return nodes.NamedExpr(node.target.id, value(node.value))
            case ast.Lambda():
                parameters = tuple(each.arg for each in ast.walk(node.args) if isinstance(each, ast.arg))
                return nodes.Lambda(parameters, value(node.body))
            case ast.Yield() | ast.YieldFrom():
                self._yields = True
        return self._opaque([part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)])

    def _comprehension(self, element: Expression, loops: Sequence[ast.comprehension], is_dict: bool) -> Expression:
        first, *inner = loops
        if inner:
            element = nodes.Opaque((self._comprehension(element, inner, is_dict=False),))
        test = self._test(ast.BoolOp(ast.And(), first.ifs) if first.ifs else ast.Constant(True))
        target, source = self.expression(first.target), self.expression(first.iter)
        return nodes.Comprehension(element, target, source, test, is_dict, bool(inner))

    def _test(self, node: ast.expr) -> nodes.Test:
        before, value = self._guards, self.expression(node)
        return nodes.Test(value, self._guards > before)

    def _aliases(self, names: Iterable[ast.alias]) -> tuple[nodes.Alias, ...]:
        return tuple([nodes.Alias(self._skipped + alias.lineno, alias.name, alias.asname) for alias in names])

    def _all(self, parts: Iterable[ast.expr]) -> Expressions:
        return tuple([self.expression(part) for part in parts])

    def _opaque(self, parts: Iterable[ast.expr]) -> nodes.Opaque:
        lowered = [part for part in self._all(parts) if type(part) not in (nodes.Const, nodes.Name) and part != OPAQUE]
        return nodes.Opaque(tuple(lowered))


def _looked_up(dotted_name: str, line: int) -> Expression:
    holder, dot, name = dotted_name.rpartition(".")
    return nodes.Attribute(_looked_up(holder, line), name, line) if dot else nodes.Name(name)


def _caught(node: ast.expr | None) -> tuple[str, ...]:
    """Exception names without their module. An expression that is not a name might be anything."""
    if isinstance(node, ast.Tuple):
        return tuple([name for part in node.elts for name in _caught(part)])
    return ((node and dotted(node).rpartition(".")[2]) or "BaseException",)
