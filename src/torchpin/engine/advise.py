"""The one entry of the engine: from a request to pins, or to a proof that there are none."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from torchpin.checkout.conda_export import idle_in_a_clash, idle_that_compile
from torchpin.checkout.existing import existing_pins, spare_pins
from torchpin.checkout.locks import tool_lock
from torchpin.engine.advisories import fetch_ahead
from torchpin.engine.alignment import common_versions, public_versions
from torchpin.engine.answer import resolved, unfinished
from torchpin.engine.draft import BestSoFar, Draft, Task
from torchpin.engine.findings import about_project
from torchpin.engine.interruption import Interrupted, cut_short, reached
from torchpin.engine.old_pages import rested_on_old_pages
from torchpin.engine.pythons import PythonSource, best_python, better_python, fittest_python, likeliest_first
from torchpin.engine.resolver import Resolver
from torchpin.engine.solving import solve
from torchpin.engine.workspace import Workspace
from torchpin.index.narrowed import identify
from torchpin.model.advice import Advice
from torchpin.model.errors import InputError, Undecided
from torchpin.model.finding import Finding
from torchpin.model.incompatibility import Incompatibility
from torchpin.model.release import Release
from torchpin.model.statement import PYTHON
from torchpin.model.target import Target
from torchpin.solve.search.domain import ANY_BUILD
from torchpin.solve.search.run import Failure
from torchpin.target.hardware.machines import image_packages
from torchpin.target.pythons import full_version

_ALIGNMENT_ROUNDS = 2
_NOT_ALIGNED = "This target was checked, but not lined up with the others."


@dataclass(frozen=True)
class Request:
    workspace: Workspace
    target: Target
    name: str | None = None  # of the target
    keep: Mapping[str, str] = field(default_factory=dict)  # the pins to stay on
    upgrade: Collection[str] = ()  # those of them to take to their newest
    upgrade_all: bool = False
    shared: Mapping[str, str] = field(default_factory=dict)  # the versions of other targets, to stay on next
    spare: Mapping[str, str] = field(default_factory=dict)  # the lock's other pins, for packages that come in
    lessons: tuple[Incompatibility, ...] = ()  # what the caller knows to fail
    near: Mapping[str, str] = field(default_factory=dict)  # specifiers to stay close to, for what is not kept
    explains: bool = True  # a refusal, with a proof
    seeks_ways_out: bool = True  # of a refusal, and on other Pythons; each costs checks
    fixes_advisories: bool = True  # by moving a kept pin
    on_refusal: Callable[[Advice], None] | None = None  # may hear of a refusal before its ways out are looked for

    @classmethod
    def of(cls, workspace: Workspace, name: str | None) -> "Request":
        """Return the plain request for the target of this name, which stays on the project's existing pins."""
        return cls(
            workspace, workspace.target(name), name, existing_pins(workspace, name), spare=spare_pins(workspace, name)
        )

    def resolver(self) -> Resolver:
        workspace = self.workspace
        prefer = "newest" if self.upgrade_all and workspace.prefer == "auto" else workspace.prefer
        installed = _installed_family(workspace, self.target, self.name)
        # A choice is among the last releases of each Python, so the code is read for none but those.
        read_on = full_version(self.target.python_minor) if workspace.chooses_python(self.name) else None
        return Resolver(workspace, self.target, prefer, workspace.statements, installed, first_python=read_on)


def advise(request: Request) -> Advice:
    """Answer for one target. Writes nothing. At Ctrl-C it raises Interrupted, with the advice so far."""
    workspace, name = request.workspace, request.name
    blank, so_far = _blank(request), BestSoFar()
    try:
        resolver, advice = _answer(request, blank, frozenset(), so_far)
        notes = workspace.target_findings(name) if name in workspace.target_names else ()
        findings = (*advice.findings, *notes, *about_project(resolver))
        advice = replace(advice, unchecked=resolver.unchecked)
    except Undecided as error:
        advice, findings = blank, (Finding("undecided", "error", str(error)),)
    except KeyboardInterrupt as stop:
        raise Interrupted(*reached(stop, Advice) or [unfinished(blank, so_far.draft)]) from None
    return replace(advice, findings=workspace.tidied(findings))


def advise_all(
    workspace: Workspace,
    *,
    upgrade_all: bool = False,
    upgrade: Collection[str] = (),
    on_refusal: Callable[[Advice], None] | None = None,
) -> list[Advice]:
    """Answer for each target, on the same versions wherever the hardware allows. `on_refusal` needs a sole target."""
    early = None if workspace.target_names[1:] else on_refusal
    requests = {
        name: replace(Request.of(workspace, name), upgrade=upgrade, upgrade_all=upgrade_all, on_refusal=early)
        for name in workspace.target_names
    }
    if unknown := [name for name in upgrade if all(r.keep and name not in r.keep for r in requests.values())]:
        raise InputError(f"{unknown[0]} is not among the existing pins, so it cannot be upgraded")
    answers: dict[str | None, Advice] = {}
    try:
        for name, request in requests.items():
            answers[name] = advise(request)
        _align(answers, requests)
    except KeyboardInterrupt as stop:
        so_far = {name: unfinished(_blank(request), None) for name, request in requests.items()}
        so_far |= {advice.target_name: advice for advice in reached(stop, Advice)}
        so_far |= {name: cut_short(advice, _NOT_ALIGNED) for name, advice in answers.items()}
        raise Interrupted(*so_far.values()) from None
    return list(answers.values())


def _align(answers: dict[str | None, Advice], requests: Mapping[str | None, Request]) -> None:
    """Replace the answers with ones that share their versions."""
    for _ in range(_ALIGNMENT_ROUNDS):
        versions = public_versions(answers)
        if (common := common_versions(versions, lambda *_: requests)) == versions:
            break
        shared = {package: f"{version}{ANY_BUILD}" for pins in common.values() for package, version in pins.items()}
        for name in [name for name, answer in answers.items() if answer.pins]:
            answers[name] = advise(replace(requests[name], shared=shared))


def _blank(request: Request) -> Advice:
    workspace = request.workspace
    return Advice("undecided", workspace.project, request.target, target_name=request.name, as_of=workspace.as_of)


def _answer(request: Request, blank: Advice, left_out: frozenset[str], so_far: BestSoFar) -> tuple[Resolver, Advice]:
    resolver, task_for = request.resolver(), partial(_task, request, left_out, so_far)
    fetch_ahead(resolver, {*request.keep, *(line.name for line in resolver.goal.requirements)})
    python = _python_source(request, resolver)
    outcome = None
    if python == "auto":
        resolver, outcome = best_python(resolver, task_for, likeliest_first(resolver))
        resolver = resolver if outcome else fittest_python(resolver)
    outcome = outcome or solve(resolver, task_for(resolver))
    if rested_on_old_pages(resolver, outcome, request.keep):
        return _answer(request, blank, left_out, so_far)
    if isinstance(outcome, Failure):
        idle = idle_in_a_clash(outcome)
    else:
        idle = idle_that_compile(outcome.solution.goal.requirements, outcome.pins, resolver.index)
    if idle - left_out:
        return _answer(request, blank, left_out | idle, so_far)
    blank = replace(blank, target=resolver.target)
    so_far.settle(outcome if isinstance(outcome, Draft) else None)
    if isinstance(outcome, Draft):
        upgraded = request.keep.keys() if request.upgrade_all else request.upgrade
        tries_others = request.seeks_ways_out and python != "auto"
        way = better_python(outcome, task_for, is_open=python == "open") if tries_others else None
        return resolver, replace(resolved(blank, outcome, request.keep, upgraded), ways_out=(way,) if way else ())
    if not request.explains:
        return resolver, replace(blank, status="unresolvable")
    from torchpin.engine.failures.refusal import Refusal, refusal_of

    refused, hears = replace(blank, status="unresolvable"), request.on_refusal
    on_proof = (lambda sentences: hears(replace(refused, proof=sentences))) if hears else None
    try:
        proof, ways_out, hopeless = refusal_of(
            resolver, task_for(resolver), outcome, python, on_proof, seeks_ways_out=request.seeks_ways_out
        )
    except KeyboardInterrupt as stop:
        for proof, ways_out, _ in reached(stop, Refusal):
            advice = replace(refused, proof=proof.sentences, findings=proof.findings, ways_out=ways_out)
            raise Interrupted(cut_short(advice, "The search for ways out did not finish.")) from None
        raise
    if hopeless:
        return _answer(request, blank, left_out | hopeless, so_far)
    nearest = [f"This is shown for Python {resolver.target.python_minor}. No other was seen to resolve it."]
    sentences = (*proof.sentences, *(nearest if python == "auto" else ()))
    findings = (*proof.findings, *resolver.family.findings({}))
    return resolver, replace(refused, proof=sentences, findings=findings, ways_out=ways_out)


def _installed_family(workspace: Workspace, target: Target, name: str | None) -> dict[str, Release]:
    """Return the torch family of --env or of a hosted notebook. It stays, whatever the catalogue thinks of it."""
    versions, build = dict[str, str](), None
    if environment := workspace.environment:
        versions, build = {pin.name: pin.version for pin in environment.pins if pin.version}, environment.torch_build
    elif workspace.options.evidence and not target.build and (machine := workspace.machine(name)):
        versions = image_packages(machine, target.python_minor)
    installed = {}
    for package, version in versions.items():
        if (index := workspace.index(target)).is_family(package):
            try:
                release = identify(index, package, Version(version), build)
            except InvalidVersion:
                continue
            installed[package] = release._replace(rejection=None, yanked=False, on_request=False)
    return installed


def _python_source(request: Request, resolver: Resolver) -> PythonSource:
    workspace, stated = request.workspace, resolver.goal.stated.get(PYTHON, ())
    is_open = not request.keep and workspace.options.evidence and workspace.leaves_python_open(request.name)
    states_another = bool(stated) and not SpecifierSet(stated[0].specifier).contains(resolver.target.python)
    if not resolver.installed and (workspace.chooses_python(request.name) or (is_open and states_another)):
        return "auto"
    return "open" if is_open else "given"


def _task(request: Request, left_out: frozenset[str], so_far: BestSoFar, resolver: Resolver) -> Task:
    keep, goal = request.keep, resolver.goal.avoiding(*request.lessons)
    lines = tuple(line for line in goal.requirements if not (line.is_idle and line.name in left_out))
    goal = replace(goal, requirements=lines, near=request.near)
    secure = None if request.fixes_advisories else ()
    task = Task(goal, {**request.spare, **request.shared, **keep}, secure, left_out, so_far=so_far)
    if request.upgrade_all:
        return replace(task, goal=replace(goal, floors=keep), keep=request.shared)
    if not request.upgrade:  # the authors run a lock that has all their lines, so only an error changes it
        is_run = tool_lock(request.workspace) and all(line.name in keep for line in goal.requirements)
        return replace(task, weighs_warnings=not is_run)
    # An upgrade takes along whatever holds it back, so its version is found first, with everything free to rise.
    unbound = replace(goal, stated={}, period=None, floors=keep)
    free = solve(resolver, replace(task, goal=unbound, keep={}, so_far=BestSoFar()))
    newest = {} if isinstance(free, Failure) else {name: pin.version for name, pin in free.pins.items()}
    rising = [name for name in request.upgrade if name in keep and newest.get(name, Version("0")) > Version(keep[name])]
    held = {name: newest[name].public + ANY_BUILD for name in rising}
    liked = {name: "+".join(filter(None, (newest[name].public, Version(keep[name]).local))) for name in rising}
    staying = {name: version for name, version in task.keep.items() if name not in rising}
    return replace(task, goal=replace(goal, held=held, liked=liked, floors=keep), keep=staying)
