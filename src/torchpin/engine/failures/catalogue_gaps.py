"""Tells a refusal from a mere gap in the shipped catalogue of the torch index."""

from torchpin.engine.resolver import Resolver
from torchpin.index.torch import catalogue
from torchpin.index.torch.pairings import CUDA_PAIRING
from torchpin.model.incompatibility import Incompatibility
from torchpin.solve.search.clauses import Declared, Requested
from torchpin.solve.search.run import Failure

_Need = Requested | Declared


def catalogue_gap(resolver: Resolver, failure: Failure) -> str | None:
    """A sentence on what the failure takes to be absent, although the torch index may have it."""
    if not resolver.family.rests_on_catalogue:
        return None
    facts = [clause.fact for clause in failure.premises]
    clashes = (fact.finding for fact in facts if isinstance(fact, Incompatibility))
    of_another_build = {finding.packages[0] for finding in clashes if finding.id == CUDA_PAIRING}
    lines = (f.requirement if isinstance(f, Requested) else f.dependency for f in facts if isinstance(f, _Need))
    for line in lines:
        if not catalogue.is_partly_listed(line.name):
            continue
        domain = failure.problem.domain(line.name)
        wanted = list(domain.each(domain.matching(line.specifier)))
        if wanted:
            last = catalogue.last_listed(resolver.target.platform, line.name)
            unknown = line.name in of_another_build and last is not None and wanted[0].version.release > last.release
        else:
            unknown = "+" in line.specifier or catalogue.entry(line.name).get("home", False)
        if unknown:
            return (
                f"Whether the torch index has a {line.name}{line.specifier} that fits is unknown: torchpin's catalogue "
                "does not list one. Ask that index or a mirror of it with --torch-index URL."
            )
    return None
