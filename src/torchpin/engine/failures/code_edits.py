"""The way out of a clash that the project's own code is part of: edit those lines."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from torchpin.engine.resolver import Resolver
from torchpin.model.advice import CodeEdit, WayOut
from torchpin.model.finding import Finding
from torchpin.model.incompatibility import Incompatibility
from torchpin.model.mention import Certainty
from torchpin.solve.search.clauses import Clause
from torchpin.solve.search.goal import Goal
from torchpin.solve.search.run import Failure, Solution
from torchpin.text import listed

_MAX_ROUNDS = 12  # of further lines that the first edits run into
_EDITS_NAMED = 5


def edited_code(
    resolver: Resolver, goal: Goal, core: Sequence[Clause], attempt: Callable[[Goal], Solution | Failure | None]
) -> list[WayOut]:
    """Offered only if the project resolves once those lines are taken as edited. It asks for no more than it must."""
    outcome: Solution | Failure | None = None
    for _ in range(_MAX_ROUNDS):
        own = {c.fact for c in core if isinstance(c.fact, Incompatibility) and c.fact.finding.own_uses} - goal.waive
        if not own:
            return []
        goal = replace(goal, waive=goal.waive | own, avoid=tuple(each for each in goal.avoid if each not in own))
        if not isinstance(outcome := attempt(goal), Failure):
            break
        goal, core = outcome.goal, outcome.premises
    if not isinstance(outcome, Solution):
        return []
    met = [rule.finding for rule in goal.waive if rule.finding.own_uses and rule.holds(outcome.pins)]
    edits = _one_for_each_line(edit for finding in met for edit in _edits(resolver, finding))
    return [WayOut(_in_words(edits), outcome.pins, code_edits=edits)] if edits else []


def _edits(resolver: Resolver, finding: Finding) -> Iterator[CodeEdit]:
    """A name that a file imports is edited in the import, and nowhere else."""
    search = resolver.workspace.usage(resolver.target)
    import_lines = {mention.origin for mention in search.imports if mention.kind == "import"}
    uses = [
        use
        for use in search.uses(finding.own_uses)
        if use.certainty > Certainty.DOUBT and not use.survives("ImportError")
    ]
    imported = [use for use in uses if use.origin in import_lines]
    for use in uses:
        if use in imported or not any(
            each.path == use.path and f"{use.text}.".startswith(f"{each.text}.") for each in imported
        ):
            yield CodeEdit(use.origin, use.text, _replacement(resolver, use.text))
    if finding.origin and not uses:
        yield CodeEdit(finding.origin, finding.own_uses[0])


def _replacement(resolver: Resolver, name: str) -> str | None:
    """From any rule, since the link check may have met the name first. A module's entry covers the names in it."""
    known = {old: new for rule in resolver.workspace.rules for old, new in rule.replacements}
    longest = max((old for old in known if f"{name}.".startswith(f"{old}.")), key=len, default=None)
    return known[longest] + name.removeprefix(longest) if longest else None


def _one_for_each_line(edits: Iterable[CodeEdit]) -> tuple[CodeEdit, ...]:
    """Of `a.b` and `a.b.c` on one line, the shorter is what went missing."""
    ordered = sorted(set(edits), key=lambda edit: (edit.origin.path, edit.origin.line or 0, edit.name))
    kept: list[CodeEdit] = []
    for edit in ordered:
        if not (kept and kept[-1].origin == edit.origin and edit.name.startswith(f"{kept[-1].name}.")):
            kept.append(edit)
    return tuple(kept)


def _in_words(edits: Sequence[CodeEdit]) -> str:
    words = [
        f"write {edit.replacement} for {edit.name} in {edit.origin}"
        if edit.replacement
        else f"replace {edit.name} in {edit.origin}"
        for edit in edits
    ]
    if len(words) > _EDITS_NAMED + 1:
        words[_EDITS_NAMED:] = [f"{len(words) - _EDITS_NAMED} more, which --format json lists"]
    return f"Edit the code: {listed(words)}."
