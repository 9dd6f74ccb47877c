"""Operators that share a summary get the pages that each would get alone."""

from itertools import product

import pytest

from opatlas.catalog.reference import Reference
from opatlas.catalog.support import RuntimeRules, runtime, summary
from opatlas.formatters.csv import CsvFormatter
from opatlas.model import (
    ANY_DEVICE,
    RAISES,
    Call,
    Catalog,
    Expansion,
    Implementation,
    Inspection,
    Location,
    Observation,
    Operator,
    Opset,
    Parameter,
    Schema,
    TypeConstraint,
    Unread,
    replace,
)
from opatlas.pages.catalogue import catalogue_plan
from opatlas.pages.operator.page import operator_page

HALF, FULL, BOTH = ("float16",), ("float32",), ("float16", "float32")
T, U = TypeConstraint("T", BOTH), TypeConstraint("U", BOTH)
X, Y = Parameter("x", "T"), Parameter("y", "U")
KERNEL = Implementation("CPU", types={"T": FULL, "U": FULL}, types_known=True)
CALL = Observation("CPU", "refused", {"x": "float32"}, message="no")
USUAL = Operator("", "acme", "", (Schema(inputs=(X, Y), type_constraints=(T, U)),), (KERNEL,))
OTHER_KERNELS = {
    "device": ["CUDA", ""],
    "engine": ["Fast"],
    "symbol": ["kernel"],
    "overload": ["out"],
    "condition": ["USE_FAST"],
    "versions": [(2, None)],
    "types": [{"T": HALF}],
    "types_known": [False],
    "constraints": [{"layout": ("NHWC",)}],
    "composite": [True],
    "location": [Location("a.cc", 1), Location("b.cc", 2)],
    "evidence": ["source"],
    "body": [Location("c.cc", 3)],
    "hints": [{"T": HALF}],
    "traits": [(RAISES,), (ANY_DEVICE,)],
    "builds": [("another",)],
}


class Rules(RuntimeRules):
    """Each method goes by something that a cache key does not hold."""

    def serves(self, versions, schemas, schema, version):
        return schema.doc != "unserved"

    def own_schema(self, opset, operator, specified):
        return None if "lags" in operator.aliases else specified

    def ordinary_overload(self, operator):
        return "out" if "out" in operator.aliases else None

    def casts(self, device):
        return {"float16": "float32"}

    def refusal(self, schema):
        return schema.deprecation

    def predates_refusal(self, schema, version):
        return schema.doc == "spared"

    def built_in(self, domain, name):
        return "it is built in" if name.endswith("built_in") else ""


def with_schema(operator=USUAL, **fields):
    return replace(operator, schemas=(replace(operator.schemas[0], **fields),))


def with_kernel(operator=USUAL, **fields):
    return replace(operator, implementations=(replace(operator.implementations[0], **fields),))


def kernels():
    assert set(OTHER_KERNELS) == set(KERNEL.__struct_fields__)
    bases = USUAL, with_kernel(device=""), with_kernel(types={}, types_known=False)
    for base, (field, values) in product(bases, OTHER_KERNELS.items()):
        yield from (with_kernel(base, **{field: value}) for value in values)
    yield from bases


def schemas():
    yield from (with_schema(overload=name) for name in ("", "out"))
    yield from (with_schema(inputs=inputs) for inputs in [(Y, X), (replace(X, name="z"), Y)])
    yield from (with_schema(inputs=(), outputs=(X, Y)), with_schema(deprecation="it is gone"))
    yield with_schema(type_constraints=(replace(T, types=HALF), T, U))
    untyped = with_schema(with_kernel(types={}), type_constraints=())
    yield from (with_schema(untyped, inputs=(Parameter("x", kind),)) for kind in BOTH)
    for name in ("Op0", "Op1"):
        body = Expansion(calls=(Call(name, "acme", ("T", "U")),))
        yield replace(with_schema(expansions=(body,)), implementations=())


def observations():
    yield from (replace(USUAL, observations=(replace(CALL, message=text),)) for text in "ab")
    for inputs in [(X, Y, replace(X, name="z")), (replace(X, name="z"), Y, X), (Y, X)]:
        yield replace(with_schema(inputs=inputs), observations=(CALL,))
    for name, kind in product("xz", "TU"):
        inputs = replace(X, name="a"), replace(Y, name="b"), Parameter(name, kind)
        yield replace(with_schema(inputs=inputs), observations=(CALL,))


def versions():
    for operator in (
        with_schema(version=2),
        with_kernel(versions=(2, None)),
        replace(USUAL, observations=(replace(CALL, version=2),)),
        replace(USUAL, domain="with opsets"),
    ):
        for doc, deprecation in product(("", "unserved", "spared"), ("", "it is gone")):
            yield with_schema(operator, doc=doc, deprecation=deprecation)


def names():
    two = replace(USUAL, schemas=(*USUAL.schemas, Schema(overload="out")))
    bases = two, replace(USUAL, schemas=()), replace(USUAL, implementations=())
    for base in bases:
        yield from (replace(base, name=name) for name in ("", "built_in", "unread", "only"))
        yield from (replace(base, aliases=(alias,)) for alias in ("lags", "lags", "out"))
    yield from (replace(USUAL, domain=name) for name in ("one", "another"))


def outputs(catalog):
    reference = Reference(catalog)
    pages = [page.make() for page in catalogue_plan(reference)]
    pages += [operator_page(entry, reference) for entry in reference.entries]
    return pages, list(CsvFormatter().format(reference)), len({*reference.verdicts.values()})


@pytest.mark.parametrize("kinds", [kernels, schemas, observations, versions, names])
def test_a_shared_summary_is_that_of_each_operator(kinds, monkeypatch):
    monkeypatch.setattr(runtime, "runtime_rules", lambda framework: Rules())
    operators = [replace(op, name=f"Op{at}{op.name}") for at, op in enumerate([*kinds(), USUAL])]
    operators.append(replace(USUAL, name="Twin"))
    unread = Unread("a.cc is too long", tuple(op.name for op in operators if "unread" in op.name))
    few = tuple(name for op in operators if "only" in op.name for name in op.overloads)
    seen = (
        Inspection("acme", "1", "", ("CPU",), ("acme",), unread=(unread,) if unread.names else ()),
        Inspection("extension", "1", "", ("CUDA",), ("acme",), only=few),
        Inspection("acme", "1", "", ("CPU",), ("with opsets",), opsets=(Opset("with opsets", 2),)),
    )
    *shared, count = outputs(Catalog(tuple(operators), seen))
    monkeypatch.setattr(summary, "cache_key", lambda *arguments: None)
    *alone, _ = outputs(Catalog(tuple(operators), seen))
    assert shared == alone
    assert count < len(operators)
