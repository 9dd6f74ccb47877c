import csv

from opatlas import OpatlasError, Request, Source
from opatlas.model import Catalog, Implementation, Inspection, Operator, Schema


class CsvSource(Source):
    """A table with a row per kernel, and the columns name, device and doc."""

    target = "required"
    options = ("domain",)

    def collect(self, request: Request) -> Catalog:
        domain = request.option("domain", str, "")
        with request.path.open(encoding="utf-8-sig", newline="") as file:
            table = csv.DictReader(file, restval="")
            if not {"name", "device", "doc"} <= set(table.fieldnames or ()):
                raise OpatlasError(f"{request.spec.target} needs the columns name, device, doc.")
            rows = list(table)
        operators = tuple(  # rows with the same name are merged
            Operator(
                row["name"],
                domain,
                schemas=(Schema(doc=row["doc"]),),
                implementations=(Implementation(row["device"]),),
            )
            for row in rows
        )
        # The table is complete for these devices, so a missing row means "no kernel".
        devices = tuple(sorted({row["device"] for row in rows}))
        return Catalog(operators, (Inspection(request.path.stem, devices=devices),))
