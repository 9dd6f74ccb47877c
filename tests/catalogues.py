"""Random small catalogues in which kernels, measurements, versions and overloads all meet."""

from hypothesis import Phase, settings
from hypothesis import strategies as st

from opatlas.model import (
    ANY_DEVICE,
    ON_HOST,
    RAISES,
    Call,
    Case,
    Catalog,
    Comparison,
    Condition,
    Expansion,
    Implementation,
    Inspection,
    Observation,
    Operator,
    Opset,
    Parameter,
    Schema,
    TypeConstraint,
    Unread,
)
from opatlas.model.migrations import migrated

TYPES = ("float32", "float16", "int8")
DEVICES = ("CPU", "CUDA")
DIFFERS = Comparison("differs", "numpy", True, "[1e30]", "[nan]", "[1.0]", "print(1)")
WITH_MODE = (Case((Condition("equals", ("mode",), "a"),)),)
COMPARISONS = (
    None,
    Comparison("agrees"),
    DIFFERS,
    Comparison("differs"),
    Comparison("differs", cases=WITH_MODE),
)
CONDITIONS = (
    *(Condition("equals", ("mode",), value) for value in ("a", "b")),
    *(Condition(kind, ("x",)) for kind in ("given", "omitted", "constant", "computed", "named")),
    *map(Condition, ("scalar", "empty", "alone", "surrounded")),
    Condition("above", ("groups",), "1"),
    Condition("rank", ("x",), "3"),
    Condition("omitted", ("min", "max")),
)
cases = st.builds(
    Case,
    st.lists(st.sampled_from(CONDITIONS), min_size=1, max_size=2, unique=True).map(tuple),
    st.sampled_from(["", "default", "unusual"]),
)


def cases_of(words):
    """The cases that a snapshot of format 2 stored as these words."""
    stored = Catalog((Operator("A", observations=(Observation("CPU", "ran", detail=words),)),))
    return migrated(stored, 2).operators[0].observations[0].cases


NAMES = ("Add", "AddGrad", "Mul")
one_of = st.sampled_from
some_types = st.lists(one_of(TYPES), min_size=1, unique=True).map(tuple)


def examples(count):
    """Without shrinking, which takes minutes on these."""
    return settings(max_examples=count, phases=[Phase.generate])


def several(item, most):
    return st.lists(item, max_size=most).map(tuple)


@st.composite
def operators(draw, name):
    parameters = draw(one_of(["", "T", "TU"]))
    overloads, versions = draw(one_of([([""], [None]), ([""], [1, 3]), (["a", "b"], [None])]))
    constraints = tuple(TypeConstraint(p, draw(some_types | st.just(()))) for p in parameters)
    inputs = tuple(Parameter(f"{p.lower()}_in", p) for p in parameters) or (
        Parameter("x", "Tensor"),
    )
    callee = draw(st.none() | one_of(NAMES)) if parameters == "T" else None
    body = (Expansion(calls=(Call(callee, "d", ("T",)),)),) if callee not in (None, name) else ()
    doc = f"Is like `{draw(one_of(NAMES))}`."
    schemas = tuple(
        Schema(v, o, doc, inputs=inputs, type_constraints=constraints, expansions=body)
        for v in versions
        for o in overloads
    )
    kernel = st.builds(
        Implementation,
        device=one_of([*DEVICES, ""]),
        engine=one_of(["", "", "Sparse"]),
        overload=one_of(overloads),
        condition=one_of(["", "", "USE_X"]),
        versions=one_of([None] if versions == [None] else [None, (1, 2), (3, None)]),
        types=st.fixed_dictionaries({}, optional=dict.fromkeys(parameters, some_types)),
        types_known=st.just(bool(parameters)),
        composite=st.booleans(),
        evidence=one_of(["registered", "source"]),
        hints=st.fixed_dictionaries({}, optional={} if parameters else {"x": some_types}),
        traits=one_of([(), (), (), (ANY_DEVICE,), (ON_HOST,), (RAISES,)]),
    )
    observation = st.builds(
        Observation,
        device=one_of(DEVICES),
        outcome=one_of(["ran", "ran", "refused", "fallback", "crashed", "failed"]),
        types=st.fixed_dictionaries(dict.fromkeys(parameters or "x", one_of(TYPES))),
        overload=one_of(overloads),
        version=one_of(versions),
        cases=st.just(()) | several(cases, 2),
        sample=one_of(["", "1"]),
        stage=one_of(["", "", "convert", "load", "run"]),
        evidence=one_of(["", "", "", "declared"]),
        comparison=one_of([None, *COMPARISONS]),
    )
    calls = draw(st.just(()) | several(observation, 5))
    return Operator(name, "d", "", schemas, draw(several(kernel, 3)), observations=calls)


inspections = st.builds(
    Inspection,
    framework=one_of(["acme", "onnxruntime"]),
    devices=one_of([(), DEVICES[:1], DEVICES]),
    domains=st.just(("d",)),
    opsets=one_of([(), (Opset("d", 2),), (Opset("d", 4),)]),
    evidence=one_of(["registered", "source"]),
    unread=one_of([(), (), (Unread("a.cu could not be read", ("Add",)),)]),
)
catalogues = st.builds(Catalog, st.tuples(*map(operators, NAMES)), several(inspections, 2))
