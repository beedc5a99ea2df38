"""Checks a call against its callee's signature, and follows it while there is fuel."""

from __future__ import annotations

from dataclasses import dataclass

from torchpin.linkcheck import guesses
from torchpin.linkcheck.breaks import Use
from torchpin.linkcheck.nodes import Expression
from torchpin.linkcheck.walk import attributes, expressions, gates, runs, signatures
from torchpin.linkcheck.walk.frame import DOUBT, MAYBE, SURE, Fault, Frame
from torchpin.linkcheck.walk.modules import folders, lending
from torchpin.linkcheck.walk.objects import decorators, hints, suspects
from torchpin.linkcheck.walk.stdlib import containers, intrinsics
from torchpin.linkcheck.walk.values import (
    AMBIENT,
    DATA,
    RAISES,
    UNSET,
    Arguments,
    Bound,
    Class,
    Decorated,
    External,
    Function,
    Instance,
    Items,
    LazyModule,
    Location,
    Method,
    Module,
    Namespace,
    Table,
    Typed,
    Unknown,
    Value,
    is_constant,
    unknown_from,
)

# Following a certain call into a package costs 1, and a conditional one MAYBE_COST.
PROJECT_FUEL = 9
IMPORT_FUEL = 4
MAYBE_COST = 3
DEEPEST = 60  # calls within calls


@dataclass(frozen=True, slots=True)
class PendingDecorator:
    frame: Frame
    node: Expression


@dataclass(frozen=True, slots=True)
class Wrapped:
    """A function behind a decorator that could not be read: it may be called, with unknown arguments."""

    function: Value
    sometimes_bare: bool = False  # the decorator may hand back the function itself, so calls have to fit it


def call(frame: Frame, callee: Value, given: Arguments) -> Value:
    if type(callee) is Decorated and frame.level > DOUBT:
        callee = undecorate(frame, callee)
    kind = type(callee)
    if kind is Method:
        return containers.call_method(frame, callee.receiver, callee.name, given)
    if kind is External:
        return intrinsics.call(frame, callee, given)
    if kind in (Function, Class) and (guessed := _by_name(frame, callee.name, given)) is not UNSET:
        return guessed
    if kind is Bound and type(callee.receiver) is Typed:
        return hints.call_method(frame, callee, given)
    if kind is Bound:
        given.positional.insert(0, callee.receiver)
        return call(frame, callee.function, given)
    if kind is Function and callee.module.name == "importlib_metadata":  # the backport of a standard module
        return intrinsics.call(frame, External(f"importlib.metadata.{callee.name}"), given)
    if kind is Function:
        lending.lend_globals(frame, callee, given)
        if callee.owner and not given.complete:
            suspects.check_override(frame, callee, given)
        if frame.module.local and callee.module.local:
            frame.walk.recorder.enter(frame, callee)
        result = _call_function(frame, callee, given)
        if result is RAISES and callee.module is frame.module:  # a helper that words the error
            gates.refuse(frame, "Exception", frame.gate)
        if result is RAISES and frame.function and not frame.module.local:
            frame.level = DOUBT
        return DATA if result is RAISES else result
    if kind is Class:
        return _construct(frame, callee, given)
    if kind is Instance and frame.level > DOUBT and not _is_too_deep(frame):
        frame.walk.depth += 1
        wrapped = callee.names.get(guesses.WRAPPED_MODEL)
        if type(wrapped) is Instance and wrapped.of.module.local and not callee.of.module.local:
            callee = wrapped
        result = call(frame, attributes.load(frame, callee, _call_method_of(callee.of)), given)
        frame.walk.depth -= 1
        return result
    if kind is Wrapped:
        receiver = given.positional[:1] if getattr(callee.function, "owner", None) else []
        blind = Arguments([each for each in receiver if type(each) is Instance], complete=False)
        # The project's own function is taken to run, as it does under a command-line or no-gradient decorator.
        with frame.branch(SURE if type(callee.function) is Function and callee.function.module.local else MAYBE):
            call(frame, callee.function, given if callee.sometimes_bare else blind)
    return not_followed(frame, callee, given)


def _by_name(frame: Frame, name: str, given: Arguments) -> Value:
    """The result of a function or class that is too intricate to run, and is known by its name. Else UNSET."""
    if not guesses.is_known_by_name(name):
        return UNSET
    kinds = tuple(map(type, given.positional[:3]))
    if name in guesses.REQUIREMENT_CHECKERS and kinds[:1] == (str,):
        gates.require(frame, given.positional[0])
    elif name in guesses.FOLDER_LISTERS and kinds == (Location,) and not given.keywords:
        return folders.filenames(given.positional[0])
    elif kinds == (str, Namespace, str) and guesses.is_lazy_loader(name) and not frame.walk.probing:
        return LazyModule(given.positional[2])
    return intrinsics.as_version(name, given)


def _call_method_of(of: Class) -> str:
    """The method that calling an instance comes down to."""
    own = {name for each in attributes.lineage(of) if type(each) is Class and each.module.local for name in each.names}
    return guesses.MODEL_METHOD if guesses.MODEL_METHOD in own and "__call__" not in own else "__call__"


def not_followed(frame: Frame, callee: Value, given: Arguments) -> Value:
    """The result of a call that the walk does not enter. Its arguments are taken to be changed."""
    frame.walk.lookup_doubts += 1
    values = [*given.positional, *given.keywords.values()]
    for value in values:
        kind = type(value)
        if kind is Table:
            value.complete, value.kept = False, ()
        elif kind is Items and not value.items:
            value.complete = False
        elif (
            kind is Class and type(callee) is Function and frame.importing and callee.module.owner == value.module.owner
        ):
            value.open = True  # a package fills in its classes as it loads
        elif kind is Namespace:
            lending.lend_names(value.module, values)
    if type(callee) is Function:
        lending.lend_module(frame, callee, values)
        frame.walk.import_doubts += 1
        if guesses.asks_about_environment(callee.name) or all(map(is_constant, values)):
            return AMBIENT  # given no data, its result can depend only on the environment
    return unknown_from(callee, *values) if callee is not AMBIENT or not values else DATA


def undecorate(frame: Frame, value: Value) -> Value:
    if type(value) is not Decorated:
        return value
    if value.result is UNSET:
        result = value.result = Wrapped(value.target)  # stands in if a decorator calls the function itself
        current = value.target
        for decorator in reversed(value.decorators):
            quiet = Frame(frame.walk, value.target.module, {})
            quiet.fuel, quiet.function, quiet.importing = IMPORT_FUEL, value.target, frame.importing
            frame.walk.decorating += 1
            if type(decorator) is PendingDecorator:
                quiet.parent = decorator.frame
                decorator = expressions.evaluate(quiet, decorator.node)
            frame.walk.returned.clear()
            applied = undecorate(quiet, call(quiet, decorator, Arguments([current])))  # a wrapper is under @wraps
            frame.walk.decorating -= 1
            if type(applied) in (Unknown, Instance, External):
                bare = any(each is current for each in frame.walk.returned)
                applied = Wrapped(current, sometimes_bare=True) if bare else result
            current = applied
        if type(current) is Function and current.closure and current is not value.target:
            current.wraps = value.target
        value.result = current
    return value.result


def _construct(frame: Frame, of: Class, given: Arguments) -> Value:
    if frame.level == DOUBT:
        return not_followed(frame, of, given)
    order = attributes.lineage(of)
    if any(each is not AMBIENT and "__new__" in each.names for each in order):
        return not_followed(frame, of, given)
    if not frame.importing:
        frame.walk.constructed[of] = None
    made = Instance(of)
    if any(each is not AMBIENT and each.module.owner != frame.module.owner for each in order):
        decorators.apply(frame, of)
    initialiser = attributes.member(of, "__init__")
    if initialiser is UNSET:
        return made
    # A metaclass or a class decorator may change the arguments on their way.
    plain = all(each is AMBIENT or each.plain for each in order)
    call(frame, Bound(initialiser, made), given if plain else Arguments(given.positional, complete=False))
    if of.module.local and "__getitem__" in of.names and "__len__" in of.names:  # a data set is taken to be read
        call(frame, attributes.load(frame, made, "__getitem__"), Arguments([DATA]))
    return made


def _call_function(frame: Frame, function: Function, given: Arguments) -> Value:
    walk, home = frame.walk, function.module
    if frame.level == DOUBT or (walk.skims and home.local and not _are_constants(given)):
        return not_followed(frame, function, given)
    user = given.author if given.author and frame.level == SURE else frame.module
    crosses = home.package is not None and (user.owner != home.owner or walk.probing)
    if given.author and given.author.owner != user.owner:
        crosses = False  # a wrapper that passes on another's arguments under a condition may have looked at them
    enters = home.local or frame.fuel >= max(_cost(frame, given), not given.author)
    if not (crosses or enters) or (code := function.code) is None:
        return not_followed(frame, function, given)
    if misfit := signatures.misfit(code, given, is_method=function.owner is not None):
        if crosses:
            frame.fail("TypeError", _use(frame, user, function, given), misfit)
        return DATA
    if not enters or _is_too_deep(frame):
        return not_followed(frame, function, given)
    # Other releases are asked about the call as it was written, since they may pass its keywords on differently.
    forwards = crosses and code.kwarg and given.keywords and function.closure is None
    return run_function(frame, function, given, _use(frame, user, function, given) if forwards else None)


def _are_constants(given: Arguments) -> bool:
    """A helper that is called on constants, such as `has_version("2.1")`, may be a guard."""
    return all(map(is_constant, given.positional)) and all(map(is_constant, given.keywords.values()))


def _is_too_deep(frame: Frame) -> bool:
    if too_deep := frame.walk.depth >= DEEPEST:
        frame.walk.reach_limit("calls", frame)
    return too_deep


def _use(frame: Frame, user: Module, function: Function, given: Arguments) -> Use:
    spelt = attributes.spelling_of(frame, user, function, given.positional[0] if given.positional else DATA)
    return Use("call", *spelt, user.owner, function.module.owner, len(given.positional), tuple(given.keywords))


def _cost(frame: Frame, given: Arguments) -> int:
    if frame.module.local or (frame.level == SURE and given.author and given.author.local and given.keywords):
        return 0  # the project's keywords are followed wherever they are passed on
    return 1 if frame.level == SURE else MAYBE_COST


def _as_written(fault: Fault, written: Use | None) -> Fault:
    """Charge a refused keyword to the call that its author wrote, and not to the one that passes it on."""
    use, misfit = fault.use, fault.misfit
    if not (use and written and misfit and (use.user, use.provider) == (written.user, written.provider)):
        return fault
    if any(hop.module.owner == use.user for hop in fault.chain):
        return fault  # in a callback
    passed_to = misfit.passed_to or use.name.removesuffix(".__init__")
    return fault._replace(use=written, misfit=misfit._replace(passed_to=passed_to))


def run_function(frame: Frame, function: Function, given: Arguments, written: Use | None = None) -> Value:
    code = function.code
    fuel = PROJECT_FUEL if function.module.local else frame.fuel - _cost(frame, given)
    if code is None or (result := runs.result_of(frame, function, code, given, fuel)) is None:
        return not_followed(frame, function, given)
    deferred = code.runs_later  # a generator or coroutine runs later, if at all, and outside the caller's try
    if result.faults:
        faults = [gates.charged_to_caller(frame, _as_written(fault, written)) for fault in result.faults]
        frame.inherit((fault for fault in faults if fault.use or not deferred), MAYBE if deferred else SURE)
    return DATA if deferred else result.value
