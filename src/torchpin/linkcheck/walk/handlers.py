"""Runs `try` statements: which faults a handler catches, and whether the body certainly succeeded."""

from __future__ import annotations

from torchpin.linkcheck import guesses, nodes
from torchpin.linkcheck.nodes import Block, Handler
from torchpin.linkcheck.walk import statements
from torchpin.linkcheck.walk.frame import DOUBT, MAYBE, NEXT, RAISE, SURE, Fault, Flow, Frame
from torchpin.linkcheck.walk.modules import libraries
from torchpin.linkcheck.walk.values import AMBIENT, Class, External
from torchpin.model.mention import catches

_IMPORTS = frozenset({"package", "module", "name"})
_IMPORT_ERRORS = frozenset({"ImportError", "ModuleNotFoundError", "PackageNotFoundError", "InvalidVersion"})


def run_try(frame: Frame, node: nodes.Try) -> Flow:
    body, handlers = node.body, node.handlers
    walk, outer = frame.walk, frame.faults
    doubts, unknowns = walk.import_doubts, walk.lookup_doubts
    frame.faults = {}
    optional, caught = frame.optional, frame.caught
    gate, frame.gate = frame.gate, ()
    frame.caught = caught.union(_survived(handlers))
    frame.optional |= _handler_of(frame, Fault("ImportError", frame.level, ()), handlers) is not None
    flow, raised = _run_until_caught(frame, body, handlers)
    frame.optional, frame.caught = optional, caught
    met, frame.faults = frame.faults.values(), outer
    uncertain: list[Handler] = []
    for fault in met:
        if handler := _handler_of(frame, fault, handlers):
            uncertain.append(handler)
            libraries.on_catch(frame, fault)
        else:
            frame.add(fault)
    if raised and (handler := _handler_of(frame, raised, handlers)):
        flow = _handle(frame, raised, handler, body)
    else:
        possible = [
            handler
            for handler in handlers
            if handler in uncertain
            or "NameError" in handler.caught  # the walk takes an unbound name for an unknown one
            or walk.import_doubts != doubts
            or (walk.lookup_doubts != unknowns and not _IMPORT_ERRORS.issuperset(handler.caught))
        ]
        flow = _after_success(frame, flow, node.otherwise, possible)
    frame.gate = gate
    return statements.run(frame, node.final) or flow


def _run_until_caught(frame: Frame, body: Block, handlers: tuple[Handler, ...]) -> tuple[Flow, Fault | None]:
    entry_level = frame.level
    for statement in body:
        binds = type(statement) in (nodes.Import, nodes.ImportFrom, nodes.Assign)
        before = dict(frame.names) if binds and len(frame.names) < 2000 else None
        result, returns = frame.result, frame.returns
        flow = statements.run(frame, (statement,))
        for fault in frame.faults.values():
            certain = fault.level >= entry_level and (entry_level > DOUBT or flow == RAISE)
            if certain and fault.subject is None and _handler_of(frame, fault, handlers) is not None:
                if before is not None:  # the statement never finished
                    frame.names.clear()
                    frame.names.update(before)
                frame.result, frame.returns = result, returns
                return RAISE, fault
        if flow:
            return flow, None
    return NEXT, None


def _handle(frame: Frame, fault: Fault, handler: Handler, attempted: Block) -> Flow:
    if handler.alias:
        frame.bind(handler.alias, AMBIENT)
    outer, frame.faults = frame.faults, {}
    handling, frame.handling = frame.handling, fault.exception
    flow = statements.run(frame, handler.body)
    met, frame.faults, frame.handling = frame.faults.values(), outer, handling
    raised = next((each for each in met if each.use is None and each.level >= frame.level), None)
    for each in met:
        is_fallback = (
            each.use and fault.use and {each.use.kind, fault.use.kind} <= _IMPORTS and each.use.user == fault.use.user
        )
        if is_fallback and len(each.chain) == len(fault.chain) == 1 and each.use != fault.use:
            frame.add(each._replace(first_choice=fault.use))
        elif not (flow == RAISE and fault.use and each is raised):
            frame.add(each)
    if flow == RAISE and fault.use:
        # The handler only rewords the failure. Go on as if repaired, to find the breaks behind this one.
        frame.add(fault._replace(exception=raised.exception if raised else "SystemExit"))
        statements.run_branch(frame, attempted, DOUBT)
        return NEXT
    is_load = fault.use and fault.use.kind == "library"
    if is_load and any(each.use is None and each.exception == fault.exception for each in met):
        frame.add(fault._replace(level=min(fault.level, MAYBE)))  # the handler lets some failures through
    return flow


def _after_success(frame: Frame, flow: Flow, otherwise: Block, handlers: list[Handler]) -> Flow:
    if not handlers:
        return flow or statements.run(frame, otherwise)
    branches = [(flow, SURE) if flow else statements.run_branch(frame, otherwise, DOUBT)]
    for handler in handlers:
        if handler.alias:
            frame.bind(handler.alias, AMBIENT)
        branches.append(statements.run_branch(frame, handler.body, DOUBT))
    if all(handled == RAISE for handled, _ in branches[1:]) and not flow:
        return statements.run(frame, otherwise)  # nothing goes on unless the body succeeded
    if flow:
        frame.level = DOUBT
    return statements.merge(frame, branches)


def _handler_of(frame: Frame, fault: Fault, handlers: tuple[Handler, ...]) -> Handler | None:
    kinds = [fault.exception, *frame.walk.exception_bases.get(fault.exception, ())]
    return next((handler for handler in handlers if any(catches(_classes(handler), kind) for kind in kinds)), None)


def note_exception_class(frame: Frame, made: Class) -> None:
    """A raise is known by name alone, so what each name derives from is kept for the handlers."""
    known = frame.walk.exception_bases
    for base in made.bases:
        name = base.name.rpartition(".")[2] if type(base) in (Class, External) else ""
        if name in known or name.endswith(("Error", "Exception", "Warning")):
            known[made.name] = {name, *known.get(name, ()), *known.get(made.name, ())}


def _classes(handler: Handler) -> list[str]:
    return [name if guesses.is_exception_class(name) else "BaseException" for name in handler.caught]


def _survived(handlers: tuple[Handler, ...]) -> set[str]:
    """The exceptions after which the program goes on."""
    return {name for handler in handlers if not _gives_up(handler.body) for name in _classes(handler)}


def _gives_up(body: Block) -> bool:
    match body[-1:]:
        case (nodes.Raise(),) | (
            nodes.Expr(value=nodes.Call(nodes.Name("exit" | "quit") | nodes.Attribute(_, "exit"))),
        ):
            return True
    return False
