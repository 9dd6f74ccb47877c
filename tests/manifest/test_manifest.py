import json
import re

import jsonschema
import pytest
import yaml

from opatlas.manifest.schema import json_schema
from opatlas.model import (
    Attribute,
    Implementation,
    Location,
    Observation,
    Parameter,
    Schema,
    Unread,
)
from opatlas.plumbing.errors import OpatlasError, Report
from tests.helpers import ROOT, anonymous, git, operators, project, without_evidence, write

SHORT_FORMS = """
operators:
  - name: No
    version: 1.10
    deprecated: Yes
    doc:
    location: src/no.cc:3
    inputs: [X, {name: W, type: fp16, variadic: Mixed}, {name: H, type: half}]
    attributes:
      - {name: alpha, default: 0.10}
      - {name: pads, default: [0, 1]}
      - {name: keep, default: false, allowed: true}
      - {name: axis, default: 0}
    type_constraints: {name: half, types: [tensor(double), float]}
    implementations:
      - CPU
      - {device: CUDAExecutionProvider, versions: 13+, types: {T: half}}
      - {device: NPU, versions: 1.9-1.10}
      - {device: TPU, versions: 7}
      - {device: XPU, versions: ["7", null]}
  - Null
  - name: On
"""


def read(folder, text, name="ops.yaml", **arguments):
    write(folder, {name: text})
    return operators(f"manifest:{name}", base=folder, **arguments)


def test_short_forms(tmp_path):
    found = read(tmp_path, SHORT_FORMS)
    assert {name: len(op.schemas) for name, op in found.items()} == {"No": 1, "Null": 0, "On": 0}
    [schema] = found["No"].schemas
    assert (schema.version, schema.deprecated, schema.doc) == ("1.10", True, "")
    assert schema.location == Location("src/no.cc", 3)
    assert schema.inputs == (
        Parameter("X"),
        Parameter("W", "float16", variadic="mixed"),
        Parameter("H", "half"),  # the name of a type parameter
    )
    assert schema.attributes == (
        Attribute("alpha", default="0.10"),
        Attribute("pads", default="[0, 1]"),
        Attribute("keep", default="false", allowed=("true",)),
        Attribute("axis", default="0"),
    )
    assert schema.type_constraints[0].types == ("float32", "float64")
    assert {kernel.evidence for kernel in found["No"].implementations} == {"declared"}
    assert without_evidence(found)["No"].implementations == (
        Implementation("CPU"),
        Implementation("CUDA", versions=(13, None), types={"T": ("float16",)}),
        Implementation("NPU", versions=("1.9", "1.10")),
        Implementation("TPU", versions=(7, 7)),
        Implementation("XPU", versions=(7, None)),
    )


def test_json_numbers_stay_as_typed(tmp_path):
    found = read(tmp_path, '{"operators": [{"name": "A", "version": 1.10}]}', "OPS.JSON")
    assert found["A"].schemas == (Schema("1.10"),)


def test_bom_crlf_and_the_folders_name_change_nothing(tmp_path):
    text = "operators:\n  - name: 卷积\n    doc: |\n      One.\n\n      Two.\n"
    found = read(tmp_path / "é è", "\ufeff" + text.replace("\n", "\r\n"))
    assert found == read(tmp_path, text)
    assert found["卷积"].schemas[0].doc == "One.\n\nTwo.\n"


FAULTS = {
    "inptus: []": "operators[1].inptus: unknown key `inptus`. Did you mean inputs",
    "inputs: [{name: X, optional: 3}]": "operators[1].inputs[0].optional: expected true or false",
    "inputs: [{variadic: all}]": "variadic: expected `uniform` or `mixed`, found `all`",
    "attributes: [{type: int}]": "operators[1].attributes[0]: the key `name` is missing",
    "attributes: [{name: null}]": "name: expected text, found nothing. Put the text in quotes",
    "doc: {a: b}": "operators[1].doc: expected text, found a mapping",
    "location: /home/someone/a.cc": "location.path: expected a relative path",
    "location: {path: 'C:\\a.cc'}": "location.path: expected a relative path",
    "location: {path: a, url: 'javascript:x'}": "location.url: expected an http or https address",
    "doc_base: https://user:secret@example.org/": "with no user name or password",
    "implementations: [{versions: [1, 2, 3]}]": "versions: expected a list of exactly 2",
    "implementations: [{types: {T: [[a]]}}]": "implementations[0].types: expected text",
    "implementations: [{versions: [13, 11]}]": "the last version, 11, comes before the first",
    "implementations: [{versions: all}]": "expected versions such as 13",
    "schemas: [{version: 1}, {version: 1}]": "schemas[1]: an earlier schema has the same",
    "doc: x\n    schemas: [{}]": "operators[1].doc: `doc` stands beside `schemas`",
}
BEYOND_JSON_SCHEMA = list(FAULTS)[-4:]


def faulty(line):
    return f"operators:\n  - name: A\n  - name: B\n    {line}\n"


@pytest.mark.parametrize("line", FAULTS)
def test_an_error_gives_file_line_and_key_path(tmp_path, line):
    with pytest.raises(OpatlasError, match=rf"ops\.yaml:4: .*{re.escape(FAULTS[line])}") as caught:
        read(tmp_path, faulty(line))
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            '{"operators": [\n{"name": "A"},\n{"name": "B",\n"rank": "x"}]}',
            r":4: operators\[1\].rank",
        ),
        ('{"operators": [{"new": 1}],\n"format": 4}', ":2: format: 4 is newer .* Upgrade"),
        ("[]", "a mapping with the key `operators`"),
        pytest.param(
            '{"operators": {"name": "A", "inputs": {"default": ' + "[" * 600 + "]" * 600 + "}}}",
            "deeper than the limit of 64",
            id="nesting",
        ),
        ("{}", "found no operators"),
        ('{"operators": [{"name": " "}]}', "the name is empty"),
        ('{"operators": [{"name": "A", "location": "../a.cc"}]}', "outside the repository"),
    ],
)
def test_other_errors(tmp_path, text, message):
    with pytest.raises(OpatlasError, match=message):
        read(tmp_path, text, "ops.json")


def test_an_operator_listed_twice_is_joined_with_a_warning(tmp_path):
    report = Report()
    text = "operators:\n- {name: A, implementations: CPU}\n- {name: A, implementations: NPU}"
    assert len(read(tmp_path, text, report=report)["A"].implementations) == 2
    assert "ops.yaml:3: operators[1]: A is already listed on line 2" in report.warnings[0]


def test_ranks_order_the_tiers(tmp_path):
    rows = [("A", "tier: Old, rank: 9"), ("B", "tier: Fast, rank: 0"), ("C", "rank: 2")]
    text = "operators:\n" + "".join(f"- {{name: {n}, doc: x, {rest}}}\n" for n, rest in rows)
    write(tmp_path, {"ops.yaml": text})
    entries = project("manifest:ops.yaml", base=tmp_path).reference().entries
    ranked = [(entry.operator.name, entry.tier) for entry in entries]
    assert ranked == [("B", "Fast"), ("C", "Contrib"), ("A", "Old")]


def test_locations_link_to_the_checkout(tmp_path):
    text = """
    operators:
      - {name: FromRoot, location: {path: src/a.cc, line: 3}}
      - {name: FromHere, location: ../src/a.cc}
      - {name: Own, location: {path: b.cc, url: "https://example.org/b"}}
      - {name: Exported, page: Exported.md, location: {path: generated.cc, url: null}}
    """
    write(tmp_path, {"src/a.cc": "", "meta/ops.yaml": text})
    git(tmp_path, "init")
    git(tmp_path, "remote", "add", "origin", "https://me:secret@example.org/acme/kernels.git")
    git(tmp_path, "add", ".")
    git(tmp_path, "commit", "-m", "Start")
    file = f"https://example.org/acme/kernels/blob/{git(tmp_path, 'rev-parse', 'HEAD')}/src/a.cc"
    found = operators("manifest:meta/ops.yaml", base=tmp_path)
    assert {name: op.schemas[0].location.url for name, op in found.items()} == {
        "FromRoot": f"{file}#L3",
        "FromHere": file,
        "Own": "https://example.org/b",
        "Exported": None,
    }


def test_the_published_schema_is_current():
    published = json.loads((ROOT / "docs/manifest.schema.json").read_text())
    assert published == json_schema(), "python -m opatlas.manifest > docs/manifest.schema.json"
    jsonschema.Draft202012Validator.check_schema(published)


def test_the_schema_agrees_with_the_reader():
    validator = jsonschema.Draft202012Validator(json_schema())
    validator.validate(yaml.safe_load(SHORT_FORMS.replace("- Null", "- 'Null'")))
    accepted = [line for line in FAULTS if validator.is_valid(yaml.safe_load(faulty(line)))]
    assert accepted == BEYOND_JSON_SCHEMA


def test_the_manuals_manifests_are_read(tmp_path):
    manual = (ROOT / "docs/sources/manifest.md").read_text()
    examples = [t for t in re.findall(r"```yaml\n(.*?)```", manual, re.S) if "operators:" in t]
    assert examples
    for text in examples:
        assert read(tmp_path, text)
        jsonschema.validate(yaml.safe_load(text), json_schema())


def test_what_was_measured_hinted_or_not_read_may_be_written_by_hand(tmp_path):
    text = """
    inspected: {framework: acme, version: 2, unread: the GPU kernels are generated}
    operators:
      - name: A
        aliases: acme.a
        implementations: {device: CPU, hints: {X: half}, body: a.cc:9}
        observations: {device: CUDAExecutionProvider, outcome: Ran, types: {T: fp16}, version: "3"}
    """
    jsonschema.validate(yaml.safe_load(text), json_schema())
    catalog = anonymous(
        project("manifest:ops.yaml", base=write(tmp_path, {"ops.yaml": text})).collect()
    )
    [seen], [operator] = catalog.inspected, catalog.operators
    assert (seen.version, seen.measured) == ("2", ("CUDA",))
    assert seen.unread == (Unread("the GPU kernels are generated"),)
    assert operator.aliases == ("acme.a",)
    assert operator.observations == (Observation("CUDA", "ran", {"T": "float16"}, version=3),)
    [kernel] = operator.implementations
    assert (kernel.hints, kernel.body) == ({"X": ("float16",)}, Location("a.cc", 9))
