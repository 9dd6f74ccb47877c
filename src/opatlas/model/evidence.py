"""Giving evidence to the facts that state none."""

from collections.abc import Callable

from msgspec.structs import replace

from opatlas.model.facts import Catalog, Evidence, Inspection, Operator


def with_evidence(catalog: Catalog, default: Callable[[Inspection], Evidence]) -> Catalog:
    """Fill in missing evidence: `default(inspection)`, and for kernels that of their domain."""
    inspected = tuple(replace(s, evidence=s.evidence or default(s)) for s in catalog.inspected)
    listing = [seen for seen in reversed(inspected) if seen.evidence != "measured"]
    by_domain = {domain: seen.evidence for seen in listing for domain in seen.domains}
    otherwise = default(Inspection(""))

    def completed(operator: Operator) -> Operator:
        if all(kernel.evidence for kernel in operator.implementations):
            return operator
        evidence = by_domain.get(operator.domain, otherwise)
        kernels = (replace(k, evidence=k.evidence or evidence) for k in operator.implementations)
        return replace(operator, implementations=tuple(kernels))

    return Catalog(tuple(map(completed, catalog.operators)), inspected, catalog.tiers)
