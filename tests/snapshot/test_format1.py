"""`format1.opatlas` is the example library as the first release collected it.

Users have such files committed. Never collect it again, and never change what is expected here.
"""

import hashlib
from pathlib import Path

from opatlas.model import Attribute, Implementation, Inspection, Location, Parameter
from opatlas.snapshot.codec import read_snapshot
from tests.helpers import anonymous
from tests.sites import Html, build, make_site

FILE = Path(__file__).with_name("format1.opatlas")
HOME = "https://example.org/acme/tinykernels"
BOTH = ("CPU", "CUDA")
# Tier, arguments, the number of results, and kernels.
OPERATORS = {
    "samplers:categorical": ("Core", "scores scale", 1, "CPU CUDA CUDA/Gumbel"),
    "samplers:greedy": ("Core", "logits", 1, "CPU CUDA"),
    "samplers:top_k": ("Core", "logits k temperature", 1, "CPU CUDA CUDA/Gumbel"),
    "samplers:top_p": ("Core", "logits p temperature", 1, "CPU"),
    "tinykernels:dequantize_int8": ("Contrib", "values scales dtype", 1, "CPU"),
    "tinykernels:gelu_and_mul": ("Core", "input", 1, "CPU CUDA"),
    "tinykernels:quantize_int8": ("Contrib", "input", 2, "CPU"),
    "tinykernels:rms_norm": ("Core", "input weight epsilon", 1, "CPU CUDA"),
    "tinykernels:rotary_embedding": ("Core", "heads positions base", 0, "CPU"),
    "tinykernels:silu_and_mul": ("Core", "input", 1, "CPU CUDA"),
}


def place(path, line):
    return Location(path, line, f"{HOME}/blob/v1.0/{path}#L{line}")


def operator(name):
    return next(op for op in anonymous(read_snapshot(FILE)).operators if op.name == name)


def test_the_file_is_the_one_that_was_frozen():
    assert hashlib.sha256(FILE.read_bytes()).hexdigest().startswith("c766dedb7c135fe9")


def test_every_operator_and_what_was_inspected():
    catalog = anonymous(read_snapshot(FILE))
    found = {}
    for op in catalog.operators:
        (schema,) = op.schemas
        arguments = " ".join(item.name for item in (*schema.inputs, *schema.attributes))
        kernels = " ".join(f"{k.device}/{k.engine}".rstrip("/") for k in op.implementations)
        found[op.qualified_name] = op.tier, arguments, len(schema.outputs), kernels
    assert found == OPERATORS
    assert catalog.tiers == ("Core", "Extended", "Contrib", "Experimental")
    declared = tuple(name for name in OPERATORS if name.startswith("tinykernels:"))
    seen = {"build": "source tree", "devices": BOTH, "repository": HOME, "revision": "v1.0"}
    seen["evidence"] = "source"
    assert catalog.inspected == (
        Inspection("torch", domains=("tinykernels",), only=declared, **seen),
        Inspection("python", domains=("samplers",), **seen),
    )


def test_an_operator_from_cpp():
    rotary = operator("rotary_embedding")
    (schema,) = rotary.schemas
    assert schema.signature == (
        "tinykernels::rotary_embedding"
        "(Tensor(a!) heads, Tensor positions, float base=10000.0) -> ()"
    )
    assert schema.doc.startswith("Rotates queries or keys in place, by angles")
    assert schema.doc.endswith("Raise it for longer contexts.")
    assert (schema.doc_syntax, schema.version, schema.pure) == ("markdown", None, None)
    assert schema.location == place("csrc/ops.cpp", 49)
    assert schema.inputs == (
        Parameter("heads", "Tensor", traits=("mutated",)),
        Parameter("positions", "Tensor"),
    )
    assert schema.attributes == (Attribute("base", "float", "10000.0"),)
    location = place("csrc/cpu/kernels.cpp", 35)
    assert rotary.implementations == (
        Implementation("CPU", symbol="rotary_embedding_cpu", location=location, evidence="source"),
    )


def test_an_operator_from_python():
    categorical = operator("categorical")
    (schema,) = categorical.schemas
    assert schema.doc_syntax == "rst"
    assert schema.outputs == (Parameter("", "Tensor", "One token index per row."),)
    (scale,) = schema.attributes
    assert (scale.default, scale.allowed) == ("log", ("log", "linear"))
    assert scale.traits == ("keyword-only",)
    assert scale.description == "Whether the scores are logits or probabilities."
    symbol, location = "tinykernels.cuda.categorical_gumbel", "python/tinykernels/cuda.py"
    assert categorical.implementations[2] == Implementation(
        "CUDA", "Gumbel", symbol, location=place(location, 16), evidence="source"
    )


def test_a_site_builds_from_it(tmp_path):
    site = build(make_site(tmp_path, options={"sources": [str(FILE)]}))
    page = Html(site / "operators/tinykernels/silu_and_mul/index.html")
    assert "Gates one half of each row by the SiLU" in page.text and "gate_cuda<Silu>" in page.text
    assert place("csrc/ops.cpp", 27).url in page.links
