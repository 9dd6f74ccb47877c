"""Turning local file paths into links to the repository."""

from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

from opatlas.collect import Checkout
from opatlas.model import Implementation, Inspection, Location, Operator, Schema, replace

Located = TypeVar("Located", Schema, Implementation)


class Links:
    def __init__(self, checkout: Checkout, files: Iterable[str], root: Path = Path()) -> None:
        """`files` are the project's own, relative to `root`. Other files get no links."""
        self._paths = {file: path for file in files if (path := checkout.path(root / file))}
        self._repository = checkout.repository(self._paths.values())

    def inspection(self, framework: str) -> Inspection:
        found = self._repository
        return Inspection(framework, repository=found.url, revision=found.revision)

    def link(self, fact: Located) -> Located:
        if isinstance(fact, Implementation) and fact.body:
            return replace(fact, location=self._place(fact.location), body=self._place(fact.body))
        return replace(fact, location=self._place(fact.location))

    def linked(self, operator: Operator) -> Operator:
        schemas, kernels = (
            map(self.link, operator.schemas),
            map(self.link, operator.implementations),
        )
        return replace(operator, schemas=tuple(schemas), implementations=tuple(kernels))

    def _place(self, place: Location | None) -> Location | None:
        if not (place and place.path in self._paths):
            return None
        return self._repository.location(self._paths[place.path], place.line)
