"""Keeps a cached page from proving that a release is absent."""

from collections.abc import Mapping

from torchpin.engine.draft import Draft
from torchpin.engine.resolver import Resolver
from torchpin.solve.search.clauses import Avoided, Declared, Requested, SameBuild, Unusable, package_of
from torchpin.solve.search.run import Failure

_OF_A_BUILD = ("gpu", "driver", "accelerator", "build")


def rested_on_old_pages(resolver: Resolver, outcome: Draft | Failure, keep: Mapping[str, str]) -> bool:
    """Ask the indexes again about whatever a refusal, or the loss of a pin, takes to be absent. True if it is new."""
    if isinstance(outcome, Failure):
        return resolver.family.refresh(_packages_in(outcome) - _settled(resolver, outcome))
    pins = outcome.pins
    return resolver.family.refresh_lacking({n: keep[n] for n in keep if n in pins and str(pins[n].version) != keep[n]})


def _packages_in(failure: Failure) -> set[str]:
    names = {package_of(variable) for clause in failure.premises for variable in clause.terms}
    names |= {clause.fact.dependency.name for clause in failure.premises if isinstance(clause.fact, Declared)}
    names |= {clause.fact.requirement.name for clause in failure.premises if isinstance(clause.fact, Requested)}
    return names & failure.problem.domains.keys()


def _settled(resolver: Resolver, failure: Failure) -> set[str]:
    """Return the packages that are pinned to a listed version, of which the proof misses no wheel or build."""
    facts, has_all_builds = [clause.fact for clause in failure.premises], resolver.family.rests_on_catalogue
    lines = [fact.requirement for fact in facts if isinstance(fact, Requested)]
    exact = [line for line in lines if line.specifier.startswith("==") and "*" not in line.specifier]
    names = {line.name for line in exact if failure.problem.domain(line.name).matching(line.specifier)}
    for fact in facts:
        match fact:
            case Unusable() if not (has_all_builds and fact.rejection.kind in _OF_A_BUILD):
                names.discard(fact.name)
            case Avoided():
                names.discard(fact.name)
            case SameBuild():
                names -= {fact.name, fact.other}
    return names
