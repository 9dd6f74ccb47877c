"""Verdicts that take hidden operators into account, but never name them."""

from opatlas.catalog.publication import Publication
from opatlas.catalog.support import Support, Use, Verdict
from opatlas.catalog.support.reasons import Why
from opatlas.model import replace


class PublishedSupport(Support):
    def __init__(self, publication: Publication) -> None:
        super().__init__(publication.judged)
        self._stand_ins = publication.stand_ins
        self.operators = {**self.operators, **self._stand_ins}
        self.inspected.devices = Support(publication.catalog).inspected.devices

    def judge(self, use: Use, device: str) -> Verdict:
        verdict = super().judge(use, device)
        if (use.call.domain, use.call.name) not in self._stand_ins:
            return verdict
        outcome = "is not known to run" if verdict.status == "unknown" else "does not run"
        return replace(verdict, cause=Why.HIDDEN("runs" if verdict.runs else outcome, device))
