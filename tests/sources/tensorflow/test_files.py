import gzip
import tarfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from opatlas.model import ANY_DEVICE
from opatlas.plumbing.errors import OpatlasError, Report
from opatlas_sources.tensorflow.def_files import SIZE_LIMIT
from opatlas_sources.tensorflow.messages import parse_text, standard_text
from tests.helpers import operators, project, write

OPS = """\
# kernel { graph_op_name
op {
  name: "Blend"
  input_arg { name: "values" type_attr: "T" number_attr: "N" }
  input_arg { name: "extras" type_list_attr: "Textra" }
  input_arg { name: "dim" type: DT_INT32 }
  output_arg { name: "parts" type_attr: "Out" number_attr: "count" }
  attr { name: "lambda" type: "float" default_value { f: 0.1 } }
  attr { name: "N" type: "int" has_minimum: true minimum: 2 }
  attr {
    name: "T" type: "type" default_value { type: DT_HALF }
    allowed_values { list { type: DT_HALF type: DT_FLOAT } }
  }
  attr { name: "Textra" type: "list(type)" has_minimum: true }
  attr { name: "Out" type: "type" }
  attr { name: "count" type: "int" }
  attr { name: "turn" type: "quaternion" }
  summary: "Mélange 混合."
  deprecation { version: 9 explanation: "Use Mix" }
}
op {
  name: "_Store"
  input_arg { name: "ref" type: DT_FLOAT is_ref: true }
  input_arg { name: "handle" type: DT_RESOURCE experimental_full_type { type_id: TFT_ARRAY } }
  input_arg { name: "novel" type: DT_FLOAT3_E1M1 }
  is_stateful: true
}
"""
API = """\
op {
  graph_op_name: "Blend"
  in_arg { name: "dim" rename_to: "axis" description: "Where." }
  attr {
    name: "lambda"
    default_value { f: 0.5 }
    description: <<END
A "weight", C:\\new # 1 << 2 }
ENDING DT_FLOAT

END
  }
  description: <<EOT
Déjà vu.
EOT
}
"""
KERNELS = """\
kernel {
  op: "Blend" device_type: "GPU" label: "fast"
  constraint { name: "T" allowed_values { list { type: DT_HALF } } }
  constraint { name: "layout" allowed_values { list { s: "NHWC" } } }
}
kernel { op: "_Store" device_type: "DEFAULT" }
"""
FILES = {"ops.pbtxt": OPS, "api/blend.pbtxt": API, "kernels.pbtxt": KERNELS}


def load(folder, files, target=".", **arguments):
    return operators(f"opdef:{target}", base=write(folder, files), **arguments)


def binary(text, kind):
    return parse_text(standard_text(text)[0], kind).SerializeToString()


def test_members_and_their_roles(tmp_path):
    (schema,) = load(tmp_path, {"ops.pbtxt": OPS})["tensorflow:Blend"].schemas
    assert schema.signature == "Blend(values, extras, dim, Out, count, turn, lambda_=0.1)"
    assert [(p.type, p.variadic, p.length, p.min_length) for p in schema.inputs] == [
        ("T", "uniform", "N", 2),
        ("Textra", "mixed", "", 0),
        ("int32", "", "", None),
    ]
    assert [(a.name, a.type, a.required, a.inferred_from, a.traits) for a in schema.attributes] == [
        ("lambda", "float", False, (), ()),
        ("N", "int", False, ("values",), ("list length",)),
        ("T", "type", False, ("values",), ("type parameter",)),
        ("Textra", "list(type)", False, ("extras",), ("type parameter",)),
        ("Out", "type", True, (), ()),
        ("count", "int", True, (), ()),
        ("turn", "quaternion", True, (), ()),
    ]
    assert {c.name: c.types for c in schema.type_constraints} == {
        "T": ("float32", "float16"),
        "Textra": (),
        "Out": (),
    }
    assert schema.pure and schema.deprecated
    assert schema.deprecation == "Not available from GraphDef version 9. Use Mix"


def test_every_reason_not_to_be_pure_is_given(tmp_path):
    operator = load(tmp_path, {"ops.pbtxt": OPS})["tensorflow:_Store"]
    assert operator.tier == "Internal"
    assert operator.schemas[0].pure is False
    assert operator.schemas[0].effects == (
        "it is marked stateful",
        "it takes a reference (ref)",
        "it takes a resource (handle)",
        "it has no outputs and runs only for its effect",
    )
    assert operator.schemas[0].inputs[2].type == "DT_FLOAT3_E1M1"


def test_api_def_adds_prose_names_and_defaults(tmp_path):
    (schema,) = load(tmp_path, FILES)["tensorflow:Blend"].schemas
    assert schema.doc == "Mélange 混合.\n\nDéjà vu."
    assert schema.signature == "Blend(values, extras, axis, Out, count, turn, lambda_=0.5)"
    assert (schema.inputs[2].name, schema.inputs[2].description) == ("axis", "Where.")
    assert schema.attributes[0].description == 'A "weight", C:\\new # 1 << 2 }\nENDING DT_FLOAT\n'
    assert schema.facts == {
        "Names in a graph": ("dim for axis",),
        "Defaults in a graph": ("lambda is 0.1",),
    }


def test_later_api_defs_refine_earlier_ones(tmp_path):
    later = 'op { graph_op_name: "Blend" summary: "Blends." in_arg { name: "dim" rename_to: "d" } }'
    (schema,) = load(tmp_path, {**FILES, "python/x.pbtxt": later})["tensorflow:Blend"].schemas
    assert schema.doc == "Blends.\n\nDéjà vu."
    assert (schema.inputs[2].name, schema.inputs[2].description) == ("d", "Where.")


def test_api_def_alone_claims_no_interface(tmp_path):
    (schema,) = load(tmp_path, {"a.pbtxt": API})["tensorflow:Blend"].schemas
    assert (schema.doc, schema.signature, schema.pure) == ("Déjà vu.", "Blend(...)", None)
    merged = operators("opdef:api", "opdef:ops.pbtxt", base=write(tmp_path, FILES))
    assert len(merged["tensorflow:Blend"].schemas[0].inputs) == 3
    assert not merged["tensorflow:Blend"].conflicts


def test_kernels_are_whole_only_where_the_owner_says_so(tmp_path):
    catalog = project("opdef:.", base=write(tmp_path, FILES)).collect()
    assert catalog.inspected[0].devices == ()
    (kernel,) = catalog.operators[0].implementations
    assert (kernel.device, kernel.engine) == ("GPU", "fast")
    assert (kernel.types, kernel.constraints) == ({"T": ("float16",)}, {"layout": ("NHWC",)})
    catalog = project({"kind": "opdef", "target": ".", "devices": ["CPU"]}, base=tmp_path).collect()
    assert catalog.inspected[0].devices == ("CPU",)
    assert [(k.device, k.traits) for k in catalog.operators[1].implementations] == [
        ("", (ANY_DEVICE,))
    ]


def test_binary_and_untidy_text_give_the_same(tmp_path):
    clean = load(tmp_path / "clean", FILES)
    untidy = {n.upper(): "\ufeff\r\n" + text.replace("\n", "\r\n") for n, text in FILES.items()}
    assert load(tmp_path / "é x", {**untidy, "README.md": "{", ".old/a.pbtxt": "{"}) == clean
    kinds = zip(FILES.values(), ("OpList", "ApiDefs", "KernelList"), strict=True)
    assert load(tmp_path / "binary", {f"{k}.pb": binary(text, k) for text, k in kinds}) == clean


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('op {\n  name: "A"\n  inptu_arg {}\n}', r'ops.pbtxt:3: .*no field named "inptu_arg"'),
        ('op {\n  name: "A"\n\n', r'ops.pbtxt:2: Expected "}"'),
        ('op {\n  name: "A\n}', "ops.pbtxt:2: "),
        (API + "op {\n  summary: 5\n}", "ops.pbtxt:18: "),
        ("op {\n  summary: <<END\nhi\n}", "ops.pbtxt:2: the block <<END has no end"),
        ('op { name: "A" }\nop {}', "ops.pbtxt:2: an operator has no name"),
        ('\nop { name: "A" input_arg { name: "x" type_attr: "T" } }', ":2: `x` of A refers to `T`"),
        ('op { name: "A" input_arg { name: "x" } }', "needs exactly one of"),
        ('op { name: "A" attr { name: "k" type: "int" default_value {} } }', "`k` of A is no int"),
        (
            'op { name: "A" attr { name: "k" type: "list(int)" default_value { list { f: 1 } } } }',
            r"is no list\(int\)",
        ),
        ('kernel { op: "A" }', "needs both an op and a device_type"),
        ("op {" + "args {" * 9999, "deeper than the limit of 50"),
        ('op { name: "' + "a" * 1_000_001 + '" }', "longer than the limit of 1,000,000"),
        (b"op {\n\xe9 }", "ops.pbtxt:2 is not UTF-8"),
        (b"\n\x20\n\x01A", "ops.pbtxt is cut short"),
        ("", "found no operators"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_bad_file(tmp_path, content, message):
    with pytest.raises(OpatlasError, match=message):
        load(tmp_path, {"ops.pbtxt": content}, "ops.pbtxt")


@given(st.text("\\\"'#<>{} \tx1é"))
def test_a_block_keeps_its_text(text):
    standard, _ = standard_text(f"summary: <<END\n{text}\nEND\n")
    assert parse_text(standard, "ApiDef").summary == text


def test_file_over_the_limit_and_folder_without_files(tmp_path):
    with pytest.raises(OpatlasError, match="holds no file that ends in"):
        load(tmp_path, {"notes.md": ""})
    with pytest.raises(OpatlasError, match="larger than the limit of 16 MB"):
        load(tmp_path, {"ops.pbtxt": " " * (SIZE_LIMIT + 1)})


def test_cache_repeats_warnings_and_follows_edits(tmp_path):
    write(tmp_path, {"in/a.pbtxt": 'op { name: "A" }\nop { name: "A" is_stateful: true }'})
    for _ in range(2):
        report = Report()
        operators("opdef:in", base=tmp_path, report=report, cache=tmp_path / "cache")
        assert "a.pbtxt:2: A is defined differently at" in report.warnings[0]
    edited = load(tmp_path, {"in/a.pbtxt": 'op { name: "B" }'}, "in", cache=tmp_path / "cache")
    assert list(edited) == ["tensorflow:B"]


SAMPLES = [text.encode() for text in FILES.values()]
SAMPLES += [binary(OPS, "OpList"), binary(API, "ApiDefs"), binary(KERNELS, "KernelList")]


@settings(max_examples=200)
@given(st.sampled_from(SAMPLES), st.integers(0, 1200), st.integers(0, 9), st.binary(max_size=2))
def test_damage_gives_operators_or_names_the_file(tmp_path_factory, data, at, length, patch):
    at %= len(data)
    folder = tmp_path_factory.getbasetemp() / "damaged"
    try:
        found = load(folder, {"x.pb": data[:at] + patch + data[at + length :]}, "x.pb")
    except OpatlasError as error:
        assert "x.pb" in str(error)
    else:
        assert all(operator.name for operator in found.values())


@pytest.mark.reference
def test_tensorflows_own_files(reference_data, tmp_path):
    text = gzip.decompress((reference_data / "tensorflow-2.21-ops.pbtxt.gz").read_bytes())
    with tarfile.open(reference_data / "tensorflow-2.21-api_def.tar.gz") as archive:
        files = {m.name: archive.extractfile(m).read() for m in archive if m.isfile()}
    assert len(files) == 1566
    found = load(tmp_path, {"ops.pbtxt": text, **files})
    schemas = {operator.name: operator.schemas[0] for operator in found.values()}
    whole = [schema for schema in schemas.values() if not schema.borrowed]
    assert len(whole) == 1563
    assert sum(len(schema.attributes) for schema in whole) == text.count(b"\n  attr {")
    assert schemas["Cast"].signature == "Cast(x, DstT, Truncate=False)"
    assert schemas["Split"].signature == "Split(axis, value, num_split)"
    assert schemas["Conv2D"].doc.startswith("Computes a 2-D convolution")
