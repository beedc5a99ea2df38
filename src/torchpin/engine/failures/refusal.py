"""The answer for a project that does not resolve: the proof, and the ways out."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from torchpin.engine.draft import Task
from torchpin.engine.failures.catalogue_gaps import catalogue_gap
from torchpin.engine.failures.concessions import added_in
from torchpin.engine.failures.offers import offered
from torchpin.engine.failures.proof import Proof, proof_of, proof_with_absences
from torchpin.engine.failures.trials import Trial
from torchpin.engine.failures.ways_out import WaysOut
from torchpin.engine.interruption import Interrupted
from torchpin.engine.pythons import PythonSource, fittest_python, misfits
from torchpin.engine.resolver import Resolver
from torchpin.model.advice import WayOut
from torchpin.model.errors import Undecided
from torchpin.model.progress import STAGE
from torchpin.solve.search.run import Failure, search

log = logging.getLogger("torchpin")


class Refusal(NamedTuple):
    proof: Proof
    ways_out: tuple[WayOut, ...]  # the smallest change first
    left_out: frozenset[str] = frozenset()  # if there are any, the project resolves without these imported packages


def refusal_of(
    resolver: Resolver,
    task: Task,
    failure: Failure,
    python: PythonSource = "given",
    on_proof: Callable[[tuple[str, ...]], None] | None = None,
    *,
    seeks_ways_out: bool = True,
) -> Refusal:
    """Explain the failure and look for ways out. `on_proof` may hear the proof first, since those take longer.

    Raises Undecided where the failure may be only a gap in the catalogue, and Interrupted with the refusal so far.
    """
    if gap := catalogue_gap(resolver, failure):
        raise Undecided(gap)
    ways = WaysOut(resolver, task, failure, chooses_python=python == "auto")
    proof = proof_with_absences(resolver, failure, ways.clash)
    core = proof.core if ways.clash else None
    if python == "open" and not proof.absent:
        proof = _on_the_fittest_python(resolver) or proof
    is_final = not added_in(failure, task.goal)  # else it may resolve without a package that was added
    if is_final and not seeks_ways_out:
        return Refusal(proof, ())

    def offers(found: Sequence[Trial]) -> tuple[WayOut, ...]:
        return tuple(offered(way, resolver.target, chooses_python=python == "auto") for way in found)

    try:
        if on_proof and is_final:
            on_proof(proof.sentences)
        log.info("Looking for ways out", extra=STAGE)
        found = ways.find(core)
    except KeyboardInterrupt:
        raise Interrupted(*([Refusal(proof, offers(ways.proved))] if is_final else ())) from None
    if found and ways.asks_nothing(found[0]):
        return Refusal(proof, (), found[0].given.left_out)
    if ways.met_the_limit:
        note = replace(resolver.workspace.budget.stopped("There may be more ways out."), severity="note")
        proof = proof._replace(notes=(note,))
    return Refusal(proof, offers(found))


def _on_the_fittest_python(resolver: Resolver) -> Proof | None:
    """Return the proof on a Python that has the wheels, if that fails too: then this one is not the cause."""
    other = fittest_python(resolver)
    if sum(misfits(other)) >= sum(misfits(resolver)):
        return None
    if not isinstance(failure := search(other.problem, other.goal), Failure) or catalogue_gap(other, failure):
        return None
    proof = proof_of(other, failure)
    remark = f"This is shown for Python {other.target.python_minor}, which suits the project's lines best."
    return proof._replace(sentences=(*proof.sentences, remark))
