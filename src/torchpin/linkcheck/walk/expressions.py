"""Evaluates expressions, as far as they can be told without data."""

from __future__ import annotations

import builtins
from collections.abc import Callable
from typing import Any

from torchpin.linkcheck import nodes
from torchpin.linkcheck.nodes import Expression
from torchpin.linkcheck.walk import attributes, calls, launchers, recorder, statements
from torchpin.linkcheck.walk.frame import DOUBT, MAYBE, Frame
from torchpin.linkcheck.walk.modules import folders, lending, libraries
from torchpin.linkcheck.walk.objects import hints, suspects
from torchpin.linkcheck.walk.stdlib import containers, keywords
from torchpin.linkcheck.walk.values import (
    AMBIENT,
    DATA,
    UNSET,
    Arguments,
    External,
    Instance,
    Items,
    Location,
    Table,
    Unknown,
    Value,
    elements,
    is_constant,
    same,
    truth,
    unknown_from,
)

_BUILTINS = {name: External(f"builtins.{name}") for name in [*dir(builtins), "exit", "quit"]}


def evaluate(frame: Frame, node: Expression) -> Value:
    kind = type(node)
    if frame.module.local and kind in recorder.NOTED and not _is_own_method(frame, node):
        frame.walk.recorder.expression(frame, node)
    if type(node) is nodes.Const:
        return node.value
    frame.walk.steps += 1
    value = _EXPRESSIONS[kind](frame, node)
    if type(value) is bool and isinstance(node, nodes.Name | nodes.Attribute):
        held, tests = frame.walk.flags.get(node.id if isinstance(node, nodes.Name) else node.name, (None, []))
        if held is value:
            frame.walk.compared += tests
    return value


def _is_own_method(frame: Frame, node: Expression) -> bool:
    """Tell whether `name.method(...)` calls what the project's own class defines, and so no package's feature."""
    if type(node) is not nodes.Attribute or not node.called or type(node.value) is not nodes.Name:
        return False
    holder = _name(frame, node.value)
    return type(holder) is Instance and holder.exact and holder.of.module.local and node.name in holder.of.names


def _name(frame: Frame, node: nodes.Name) -> Value:
    name, module = node.id, frame.module
    scope: Frame | None = frame
    while scope is not None and scope.names is not module.names:
        if name in scope.names:
            return scope.names[name]
        scope = scope.parent
    value = attributes.own_name(frame, module, name)
    if value is UNSET and name in ("__file__", "__path__"):
        return folders.own_place(frame, module, name)
    if value is UNSET:
        is_unbound = not (name in _BUILTINS or name.startswith("__") or module.open or module.fallbacks)
        if is_unbound and "NameError" in frame.caught:  # the code is testing for it, as for Python 2's `long`
            frame.fail("NameError")
        elif is_unbound:
            libraries.on_dead_end(frame, "NameError")
        return _BUILTINS.get(name, AMBIENT)
    return value


def _attribute(frame: Frame, node: nodes.Attribute) -> Value:
    holder = evaluate(frame, node.value)
    if holder is DATA:
        frame.walk.lookup_doubts += 1
        return DATA
    if node.line > frame.line:
        frame.line = node.line
    value = attributes.load(frame, holder, node.name)
    if value is DATA and type(holder) in suspects.OBJECTS:
        suspects.check_read(frame, holder, node.name, node.called)
    return value


def call(frame: Frame, node: nodes.Call, callee: Value = UNSET) -> Value:
    if callee is UNSET:
        callee = evaluate(frame, node.callee)
    given = Arguments()
    counted = True  # nothing of unknown length has come yet
    for argument in node.positional:
        if type(argument) is not nodes.Starred:
            value = evaluate(frame, argument)
            if counted:
                given.positional.append(value)
        elif type(spread := evaluate(frame, argument.value)) is tuple and counted:
            given.positional += spread
        else:
            given.complete = counted = False
    for name, argument in node.keywords:
        value = evaluate(frame, argument)
        if name is not None:
            given.keywords[name] = value
        else:
            keywords.spread(value, given)
    frame.line = node.line
    if frame.module.local and not _is_own_method(frame, node.callee):
        frame.walk.recorder.call(frame, node, given.keywords)
    if given.positional and type(place := given.positional[0]) is Location and libraries.on_call(frame, node, place):
        return AMBIENT
    if type(callee) is Unknown and frame.function is None and not (node.positional or node.keywords):
        lending.lend_to_extension(frame, node)
    if callee is None:
        libraries.on_dead_end(frame, "TypeError")
    result = calls.call(frame, callee, given)
    if frame.module.local:
        launchers.follow(frame, node, callee)
    if type(result) is Unknown and frame.module.local and frame.level > DOUBT:
        return hints.result_of(frame, callee, given, result)
    return result


def evaluate_decorator(frame: Frame, node: Expression) -> Value:
    """A package calls thousands of decorator factories on import; its own are put off until they matter."""
    if type(node) is not nodes.Call or frame.module.local or frame.function:
        return evaluate(frame, node)
    fuel, frame.fuel = frame.fuel, 0
    evaluate(frame, node)
    frame.fuel = fuel
    return calls.PendingDecorator(frame, node)


def _sequence(frame: Frame, node: nodes.Sequence) -> Value:
    items, complete = [], True
    frame.walk.spend(len(node.items) // 8)
    for part in node.items:
        if type(part) is not nodes.Starred:
            items.append(evaluate(frame, part))
        elif (spread := elements(evaluate(frame, part.value))) is not None and len(items) < containers.LONGEST:
            items += spread
        else:
            complete = False
    if node.mutable:
        return Items(items, complete)
    return containers.bounded(tuple(items)) if complete else DATA


def _dict(frame: Frame, node: nodes.Dict) -> Value:
    pairs = [(evaluate(frame, key), evaluate(frame, value)) for key, value in zip(node.keys, node.values, strict=True)]
    others = [evaluate(frame, each) for each in node.spread]
    tracked = keywords.merged(frame, [key for key, _ in pairs], others) if others or frame.module.local else UNSET
    if others:
        return unknown_from(*others) if tracked is UNSET else tracked
    table = containers.table_of(pairs)
    table.kept = tracked.kept if type(tracked) is Table else ()
    return table


def _boolean(frame: Frame, node: nodes.BoolOp) -> Value:
    level, depends_on = frame.level, frame.depends_on
    undecided: Value = None
    for position, operand in enumerate(node.operands, 1):
        value, guard = evaluate(frame, operand.value), operand.guard
        known = truth(value)
        if known is node.is_or or (position == len(node.operands) and undecided is None):
            break
        if known is None:
            frame.depends_on = undecided = AMBIENT if guard else unknown_from(undecided, value)
            frame.level = min(frame.level, frame.branch_level(value, guard))
    frame.level, frame.depends_on = level, depends_on
    if undecided is None or (known is node.is_or and type(value) is bool):
        return value
    return undecided


def _choose(frame: Frame, node: nodes.IfExp) -> Value:
    condition, guard = evaluate(frame, node.test.value), node.test.guard
    known = truth(condition)
    if known is not None:
        return evaluate(frame, node.body if known else node.otherwise)
    with frame.branch(frame.branch_level(condition, guard)):
        one, other = evaluate(frame, node.body), evaluate(frame, node.otherwise)
    if same(one, other):
        return one
    return AMBIENT if guard else unknown_from(condition, one, other)


def _compare(frame: Frame, node: nodes.Compare) -> Value:
    operands = [evaluate(frame, operand) for operand in node.operands]
    result: Value = True
    for operator, left, right in zip(node.operators, operands, operands[1:], strict=False):
        outcome = containers.compare(frame, operator, left, right)
        if outcome is False:
            return False
        if outcome is not True:
            result = unknown_from(result, outcome)
    return result


def _unary(frame: Frame, node: nodes.UnaryOp) -> Value:
    value = evaluate(frame, node.operand)
    if node.operator == "Not" and (known := truth(value)) is not None:
        return not known
    return -value if node.operator == "USub" and type(value) is int else unknown_from(value)


def _text(frame: Frame, node: nodes.JoinedStr) -> Value:
    parts = [evaluate(frame, part) for part in node.parts]
    if all(isinstance(part, str | int) for part in parts):
        return containers.bounded("".join(map(str, parts)))
    return unknown_from(*parts)


def _comprehension(frame: Frame, node: nodes.Comprehension) -> Value:
    iterated = evaluate(frame, node.source)
    items = elements(iterated)
    inner = frame.inner({})
    inner.function, inner.receiver = frame.function, frame.receiver
    complete = bool(items and statements.unrolls(frame, items) and not node.nested)
    if items is None or not complete:
        items = [unknown_from(iterated)]
        if not frame.module.local:
            inner.level = inner.branch_level(items[0], False)
    level, results = inner.level, []
    inner.repeats *= len(items)
    for item in items:
        inner.level = level
        frame.walk.spend(1)
        statements.assign(inner, node.target, item)
        condition = evaluate(inner, node.test.value)
        known = truth(condition)
        if known is None:
            complete = False
            inner.level = min(level, inner.branch_level(condition, node.test.guard))
        if known is not False:
            results.append(evaluate(inner, node.element))
    if not complete:
        unknown = AMBIENT if inner.level == DOUBT else unknown_from(iterated)
        return Table({}, complete=False) if node.is_dict else unknown
    return containers.table_of(results) if node.is_dict else Items(results)


def _lambda(frame: Frame, node: nodes.Lambda) -> Value:
    """The body of one of the project's own counts as code that may run."""
    if frame.module.local:
        inner = frame.inner(dict.fromkeys(node.parameters, DATA))
        inner.function, inner.receiver, inner.level = frame.function, frame.receiver, min(frame.level, MAYBE)
        evaluate(inner, node.body)
    return DATA


def _walrus(frame: Frame, node: nodes.NamedExpr) -> Value:
    value = evaluate(frame, node.value)
    frame.bind(node.name, value)
    return value


def _slice(frame: Frame, node: nodes.Slice) -> Value:
    ends = [evaluate(frame, end) for end in node.bounds]
    return slice(*ends) if all(map(is_constant, ends)) else DATA


def _opaque(frame: Frame, node: nodes.Opaque) -> Value:
    return unknown_from(*[evaluate(frame, part) for part in node.parts]) if node.parts else DATA


_EXPRESSIONS: dict[type, Callable[[Frame, Any], Value]] = {
    nodes.Name: _name,
    nodes.Attribute: _attribute,
    nodes.Call: call,
    nodes.Sequence: _sequence,
    nodes.Dict: _dict,
    nodes.Subscript: lambda frame, at: containers.load_item(frame, evaluate(frame, at.value), evaluate(frame, at.key)),
    nodes.BinOp: lambda frame, of: containers.binary(of.operator, evaluate(frame, of.left), evaluate(frame, of.right)),
    nodes.Compare: _compare,
    nodes.BoolOp: _boolean,
    nodes.UnaryOp: _unary,
    nodes.IfExp: _choose,
    nodes.JoinedStr: _text,
    nodes.Starred: lambda frame, node: unknown_from(evaluate(frame, node.value)),
    nodes.Slice: _slice,
    nodes.Comprehension: _comprehension,
    nodes.Lambda: _lambda,
    nodes.NamedExpr: _walrus,
    nodes.Opaque: _opaque,
}
