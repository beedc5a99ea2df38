"""Runs statements. Where a condition cannot be told, both branches run and their bindings merge."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from torchpin.linkcheck import guesses, nodes
from torchpin.linkcheck.nodes import Block, Expression, Expressions
from torchpin.linkcheck.walk import attributes, expressions, gates, handlers, launchers
from torchpin.linkcheck.walk.frame import (
    BREAK,
    CONTINUE,
    DOUBT,
    MAYBE,
    NEXT,
    RAISE,
    RETURN,
    SURE,
    Certainty,
    Flow,
    Frame,
)
from torchpin.linkcheck.walk.modules import imports, libraries
from torchpin.linkcheck.walk.objects import hints, suspects
from torchpin.linkcheck.walk.stdlib import containers
from torchpin.linkcheck.walk.values import (
    AMBIENT,
    DATA,
    UNSET,
    Class,
    Decorated,
    External,
    Function,
    Items,
    Table,
    Value,
    elements,
    is_constant,
    same,
    truth,
    unknown_from,
)

LONGEST_UNROLLED_LOOP = 100
MOST_REPEATS = 1000  # of a statement in nested loops

_OVERLOADS = (External("typing.overload"), External("typing_extensions.overload"))
_STRAIGHT = (nodes.Assign, nodes.AugAssign, nodes.Expr, nodes.Import, nodes.ImportFrom)

_EXITS = frozenset({External("sys.exit"), External("os._exit"), External("builtins.exit"), External("builtins.quit")})


def run(frame: Frame, block: Block) -> Flow:
    frame.walk.spend(len(block))
    is_local = frame.module.local
    for statement in block:
        frame.line = statement.line
        if is_local:
            frame.walk.recorder.statement(frame, statement)
        flow = _STATEMENTS[type(statement)](frame, statement)
        if flow:
            return flow
    return NEXT


def assign(frame: Frame, target: Expression, value: Value) -> None:
    match target:
        case nodes.Name():
            frame.bind(target.id, value)
        case nodes.Attribute():
            holder = expressions.evaluate(frame, target.value)
            if frame.module.local:
                frame.walk.recorder.assignment(frame, target)
            suspects.check_write(frame, holder, target.name, value)
            attributes.store(frame, holder, target.name, value)
        case nodes.Subscript():
            holder = expressions.evaluate(frame, target.value)
            containers.store_item(frame, holder, expressions.evaluate(frame, target.key), value)
        case nodes.Starred():
            assign(frame, target.value, DATA)
        case nodes.Sequence(items=targets):
            parts = elements(value)
            if parts is None or len(parts) != len(targets) or nodes.Starred in map(type, targets):
                parts = [unknown_from(value)] * len(targets)
            for part, item in zip(targets, parts, strict=True):
                assign(frame, part, item)


def _assign(frame: Frame, node: nodes.Assign) -> None:
    walk, compared = frame.walk, len(frame.walk.compared)
    value = expressions.evaluate(frame, node.value)
    if node.annotation:
        value = hints.typed(frame, value, frame.module, node.annotation)
    for target in node.targets:
        if type(target) is nodes.Name and type(value) is bool:
            walk.flags[target.id] = value, walk.compared[compared:]
        elif type(target) is nodes.Name and type(value) is int:
            value = gates.own_number(frame, target.id, value)
        elif type(target) is nodes.Attribute and type(value) is bool and _asks_environment(frame, node.value):
            value = AMBIENT
        assign(frame, target, value)


def _asks_environment(frame: Frame, truth_value: Expression) -> bool:
    """A truth value that was worked out without data, and not written down or passed in, came from there."""
    if type(truth_value) is nodes.Name:
        return truth_value.id not in frame.names
    return type(truth_value) is not nodes.Const


def _update(frame: Frame, node: nodes.AugAssign) -> None:
    old, change = expressions.evaluate(frame, node.target), expressions.evaluate(frame, node.value)
    if type(old) is Items and node.operator == "Add":
        containers.extend(old, change)
    else:
        assign(frame, node.target, containers.binary(node.operator, old, change))


def _expression(frame: Frame, node: nodes.Expr) -> Flow:
    if type(call := node.value) is not nodes.Call:
        expressions.evaluate(frame, call)
        return NEXT
    doubts = frame.walk.lookup_doubts
    callee = expressions.evaluate(frame, call.callee)
    if type(call.callee) is nodes.Attribute and call.callee.name in guesses.LOGGING_METHODS:
        expressions.call(frame, call, DATA)
        frame.walk.lookup_doubts = doubts
        return NEXT
    expressions.call(frame, call, callee)
    if type(callee) is External and callee in _EXITS:
        gates.refuse(frame, "SystemExit", frame.gate)
        return RAISE
    return NEXT


def _define_function(frame: Frame, node: nodes.FunctionDef) -> None:
    for use in node.header:
        expressions.evaluate(frame, use)
    closure: Frame | None = frame
    while closure and closure.function is None:
        closure = closure.parent
    function = Function(node.name, frame.module, node.line, node.last_line, closure, decorated=bool(node.decorators))
    earlier = frame.names.get(node.name)
    if type(earlier) is Decorated and earlier.decorators[0] in _OVERLOADS:
        function.overloads = (*earlier.target.overloads, earlier.target)
    if frame.module.local:
        frame.walk.uncalled.functions.append(function)
    frame.bind(node.name, _decorated(frame, function, node.decorators) if node.decorators else function)


def _decorated(frame: Frame, target: Value, decorators: Expressions) -> Value:
    return Decorated(target, [expressions.evaluate_decorator(frame, decorator) for decorator in decorators])


def _define_class(frame: Frame, node: nodes.ClassDef) -> None:
    bases = [expressions.evaluate(frame, base) for base in node.bases]
    ordinary = node.metaclass is None or expressions.evaluate(frame, node.metaclass) == External("abc.ABCMeta")
    decorators = [expressions.evaluate_decorator(frame, decorator) for decorator in node.decorators]
    made = Class(node.name, frame.module, bases, {}, ordinary and not decorators, node.line, node.fields)
    made.decorators = decorators if ordinary else []
    for base in bases:
        if type(base) is Class:
            base.subclasses += 1
    frame.walk.defined.append(made)
    handlers.note_exception_class(frame, made)
    run(frame.inner(made.names), node.body)
    for member in made.names.values():
        function = member.target if type(member) is Decorated else member
        if type(function) is Function and function.owner is None and function.first > node.line:
            function.owner = made
    frame.bind(node.name, made)


def _if(frame: Frame, node: nodes.If) -> Flow:
    compared = len(frame.walk.compared)
    condition = expressions.evaluate(frame, node.test.value)
    known = truth(condition)
    if known is None and frame.module.local and _fills_a_cache(frame, node):
        known = True
    if known is None:
        flow = _run_both(frame, node, frame.branch_level(condition, node.test.guard))
        if frame.module.local and node.body and node.otherwise:
            launchers.follow_either(frame, node.body, node.otherwise)
        return flow
    taken, skipped = (node.body, node.otherwise) if known else (node.otherwise, node.body)
    outer, tests = frame.gate, frame.walk.compared[compared:]
    gate = frame.gate = (*outer, *tests) if tests else ()
    flow = run(frame, taken)
    # Other versions leave by the skipped `return`, so only these go on.
    frame.gate = gate if tests and skipped and type(skipped[-1]) is nodes.Return else outer
    return flow


def _fills_a_cache(frame: Frame, node: nodes.If) -> bool:
    """`if key not in cache: cache[key] = ...` runs the first time, when the cache starts empty."""
    match node.test.value:
        case nodes.Compare(operators=("NotIn",), operands=(_, nodes.Name() as cache)) if not node.otherwise:
            targets = [target for each in node.body if type(each) is nodes.Assign for target in each.targets]
            if any(type(target) is nodes.Subscript and target.value == cache for target in targets):
                held = expressions.evaluate(frame, cache)
                return type(held) is Table and not held.entries
    return False


def _run_both(frame: Frame, node: nodes.If, level: Certainty) -> Flow:
    """A break that both branches make in a straight line is as sure as the `if` itself."""
    blocks = node.body, node.otherwise
    if not (level == MAYBE < frame.level and all(blocks) and all(type(each) in _STRAIGHT for each in sum(blocks, ()))):
        return merge(frame, [_run_side(frame, node, block, level) for block in blocks])
    outer, met, branches = frame.faults, [], []
    for block in blocks:
        frame.faults = {}
        branches.append(_run_side(frame, node, block, level))
        met.append(frame.faults)
    frame.faults = outer
    for key, fault in (*met[0].items(), *met[1].items()):
        in_both = fault.use and all(key in each and len(each[key].chain) == 1 for each in met)
        frame.add(fault._replace(level=frame.level) if in_both else fault)
    return merge(frame, branches)


def _run_side(frame: Frame, node: nodes.If, block: Block, level: Certainty) -> tuple[Flow, Certainty]:
    opt_in = frame.opt_in
    frame.opt_in |= block is node.body and frame.module.local and frame.walk.recorder.is_switch(node.test.value)
    ending = run_branch(frame, block, level)
    frame.opt_in = opt_in
    return ending


def unrolls(frame: Frame, items: list[Value]) -> bool:
    fits = len(items) <= LONGEST_UNROLLED_LOOP and frame.repeats * len(items) <= MOST_REPEATS
    # A name may be imported or looked up, but an unknown number stands for any.
    if not fits and frame.module.local and not all(type(item) is int for item in items):
        frame.walk.reach_limit("loop", frame)
    return fits


def run_branch(frame: Frame, block: Block, level: Certainty) -> tuple[Flow, Certainty]:
    """Returns how it ends, and how sure the code after it is: after `if unknown: return`, the rest may not run."""
    exits = frame.returns + frame.jumps
    before = frame.level, frame.depends_on
    frame.level = min(level, frame.level)
    frame.depends_on = AMBIENT if frame.level == DOUBT else DATA
    flow = run(frame, block)
    after = frame.level if frame.returns + frame.jumps != exits else SURE
    frame.level, frame.depends_on = before
    return flow, after


def merge(frame: Frame, branches: list[tuple[Flow, Certainty]]) -> Flow:
    frame.level = min(frame.level, *(after for _, after in branches))
    flows = {flow for flow, _ in branches}
    if flows & {BREAK, CONTINUE} and frame.depends_on is None:
        frame.depends_on = DATA
    if NEXT in flows:
        return NEXT
    return max(flows)


def _for(frame: Frame, node: nodes.For) -> Flow:
    target, body, otherwise = node.target, node.body, node.otherwise
    iterated = expressions.evaluate(frame, node.source)
    items = attributes.enum_members(iterated) or elements(iterated)
    level, depends_on, returns, jumps = frame.level, frame.depends_on, frame.returns, frame.jumps
    flow = NEXT
    if items is not None and unrolls(frame, items) and (items or type(iterated) is tuple):
        repeats, frame.repeats = frame.repeats, frame.repeats * len(items)
        for item in items:
            assign(frame, target, item)
            flow = run(frame, body)
            if flow not in (NEXT, CONTINUE):
                break
        frame.repeats = repeats
        flow = flow if flow in (RAISE, RETURN) else NEXT
    else:
        unknown = unknown_from(iterated)
        for name in node.assigned:
            if is_constant(frame.names.get(name, UNSET)):
                frame.names[name] = unknown
        assign(frame, target, unknown)
        # A loop in the project is taken to run at least once.
        inside = frame.level if frame.module.local and unknown is DATA else frame.branch_level(unknown, False)
        frame.level = min(frame.level, run_branch(frame, body, inside)[1])
        if frame.returns != returns:
            frame.level = min(frame.level, frame.branch_level(unknown, False))
    if frame.returns == returns:
        frame.level = level
    broke, frame.jumps, frame.depends_on = frame.jumps != jumps, jumps, depends_on
    if flow or not otherwise:
        return flow
    if broke:
        return merge(frame, [run_branch(frame, otherwise, DOUBT), (NEXT, SURE)])
    return run(frame, otherwise)


def _return(frame: Frame, node: nodes.Return) -> Flow:
    note_result(frame, expressions.evaluate(frame, node.value))
    frame.returns += 1
    return RETURN


def note_result(frame: Frame, value: Value) -> None:
    if frame.walk.decorating:
        frame.walk.returned.append(value)
    if frame.result is UNSET or same(frame.result, value):
        frame.result = value
    else:
        frame.result = AMBIENT if frame.level == DOUBT else unknown_from(frame.result, value)


def _raise(frame: Frame, node: nodes.Raise) -> Flow:
    is_class = node.exception[:1].isupper() or node.exception.endswith(("Error", "Exception"))
    named = node.exception if is_class else ""
    gates.refuse(frame, named or "Exception", frame.gate)
    frame.fail(named or frame.handling or "Exception")
    libraries.on_dead_end(frame, named or frame.handling or "Exception")
    return RAISE


def _jump(frame: Frame, node: nodes.Jump) -> Flow:
    frame.jumps += 1
    return BREAK if node.is_break else CONTINUE


def _outer(frame: Frame, node: nodes.Outer) -> None:
    if frame.names is not frame.module.names:
        frame.outer.update(dict.fromkeys(node.names, node.is_global))


def _delete(frame: Frame, node: nodes.Delete) -> None:
    """A deleted name stays defined: keeping it can only hide a break, never invent one."""
    for target in node.targets:
        held = expressions.evaluate(frame, target.value) if type(target) is nodes.Subscript else None
        if isinstance(held, Table | Items):
            containers.forget(held)


_STATEMENTS: dict[type, Callable[[Frame, Any], Flow | None]] = {
    nodes.Assign: _assign,
    nodes.AugAssign: _update,
    nodes.Expr: _expression,
    nodes.FunctionDef: _define_function,
    nodes.ClassDef: _define_class,
    nodes.Import: lambda frame, node: imports.run_import(frame, node),
    nodes.ImportFrom: lambda frame, node: imports.run_from(frame, node),
    nodes.If: _if,
    nodes.With: lambda frame, node: run(frame, node.body),
    nodes.For: _for,
    nodes.Try: lambda frame, node: handlers.run_try(frame, node),
    nodes.Return: _return,
    nodes.Raise: _raise,
    nodes.Jump: _jump,
    nodes.Outer: _outer,
    nodes.Delete: _delete,
}
