"""Which tier an operator belongs to."""

from collections.abc import Callable, Sequence

from opatlas.catalog.names import Key
from opatlas.catalog.patterns import Patterns
from opatlas.catalog.settings import Tier
from opatlas.model import Operator

NO_SCHEMA = "No schema"
OTHER = "Other"


def tier_chooser(priority: Sequence[Tier], patterns: Patterns) -> Callable[[Operator], str]:
    """Choose the first tier that matches, else the first without patterns, else `OTHER`."""
    rest = next((t.label for t in priority if not (t.paths or t.domains or t.names)), OTHER)
    labels: dict[Key, str] = {}
    for tier in priority:
        option = f"the tier {tier.label}"
        keys = patterns.names(tier.names, option) | patterns.domains(tier.domains, option)
        labels = dict.fromkeys(keys | patterns.paths(tier.paths, option), tier.label) | labels
    return lambda operator: labels.get(operator.key, rest)
