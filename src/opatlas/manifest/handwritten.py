"""Completing an operator that a person wrote. An exported one is complete, and stays as it is."""

import os
import posixpath
from functools import cached_property
from pathlib import Path

from opatlas.collect import Repository, Request
from opatlas.manifest.forms import Misfit
from opatlas.model import (
    Implementation,
    Inspection,
    Location,
    Observation,
    Operator,
    Parameter,
    Schema,
    Version,
    canonical_type,
    canonical_types,
    replace,
)
from opatlas.model.facts import as_version
from opatlas.model.places import places, with_places


class Completer:
    def __init__(self, request: Request, operators: list[Operator]) -> None:
        self._request = request
        self._written = {place.path for op in operators for place in places(op) if not place.url}
        self._measured = {_device(seen.device) for op in operators for seen in op.observations}

    def complete(self, operator: Operator) -> Operator:
        schemas = tuple(map(self._schema, operator.schemas))
        seen = set()
        for position, schema in enumerate(schemas):
            if (schema.key, schema.builds) in seen:
                raise Misfit(
                    "an earlier schema has the same `version` and `overload`. Tell them apart.",
                    "schemas",
                    position,
                )
            seen.add((schema.key, schema.builds))
        kernels = tuple(map(self._kernel, operator.implementations))
        calls = tuple(map(_observation, operator.observations))
        operator = replace(operator, schemas=schemas, implementations=kernels, observations=calls)
        return with_places(operator, self._linked) if self._written else operator

    def inspected(self, given: tuple[Inspection, ...]) -> tuple[Inspection, ...]:
        """The first inspection gains the measured devices, and the repository of unpinned links."""
        if not given:
            return given
        unclaimed = sorted(self._measured.difference(*(seen.measured for seen in given)))
        first = replace(given[0], measured=(*given[0].measured, *unclaimed))
        if self._written and not (first.repository or self._links[0].revision):
            first = replace(first, repository=self._links[0].url)
        return first, *given[1:]

    def _schema(self, schema: Schema) -> Schema:
        names = {constraint.name for constraint in schema.type_constraints}

        def parameter(item: Parameter) -> Parameter:
            return item if item.type in names else replace(item, type=canonical_type(item.type))

        return replace(
            schema,
            version=_numbered(schema.version),
            inputs=tuple(map(parameter, schema.inputs)),
            outputs=tuple(map(parameter, schema.outputs)),
            type_constraints=tuple(
                replace(item, types=canonical_types(item.types)) for item in schema.type_constraints
            ),
        )

    def _kernel(self, kernel: Implementation) -> Implementation:
        return replace(
            kernel,
            device=_device(kernel.device),
            versions=kernel.versions and tuple(map(_numbered, kernel.versions)),
            types={name: canonical_types(types) for name, types in kernel.types.items()},
        )

    def _linked(self, place: Location) -> Location:
        if place.url:
            return place
        repository, paths = self._links
        if (path := paths[place.path]) is None:
            raise Misfit(
                f"the location `{place.path}` lies outside the repository. "
                "Write its path from the root of the repository."
            )
        return repository.location(path, place.line)

    @cached_property
    def _links(self) -> tuple[Repository, dict[str, str | None]]:
        folder = self._request.path.parent
        checkout = self._request.checkout(folder)

        def from_root(written: str) -> str | None:
            path = posixpath.normpath(written.replace("\\", "/"))
            beside = os.path.exists(folder / path) and not os.path.exists(checkout.root / path)
            if beside or path.partition("/")[0] == "..":
                return checkout.path(Path(folder, path))
            return path

        paths = {written: from_root(written) for written in self._written}
        return checkout.repository(filter(None, paths.values())), paths


def _observation(seen: Observation) -> Observation:
    types = {name: canonical_type(written) for name, written in seen.types.items()}
    return replace(seen, device=_device(seen.device), version=_numbered(seen.version), types=types)


def _device(written: str) -> str:
    return written.removesuffix("ExecutionProvider")


def _numbered(version: Version | None) -> Version | None:
    return as_version(version) if isinstance(version, str) else version
