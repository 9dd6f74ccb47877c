import re
import struct
import warnings
from collections import Counter

import onnx
import onnxruntime
import pytest
from onnxruntime.capi import onnxruntime_pybind11_state as state

from opatlas.catalog.builds import choose
from opatlas.plumbing.errors import OpatlasError, Report
from tests.helpers import project, write


def spelled(name):
    name = re.sub(r"\btensor\((\w+)\)", r"\1", name.replace(" ", ""))
    return re.sub(r"\bfloat\b", "float32", name).replace("double", "float64")


def schema_for(support, theirs):
    operator = support.operators[theirs.domain or "ai.onnx", theirs.name]
    (ours,) = (schema for schema in operator.schemas if schema.version == theirs.since_version)
    return ours


def assert_same_default(text, serialized):
    attribute = onnx.AttributeProto.FromString(serialized)
    if not attribute.type:
        assert text is None
        return
    value = onnx.helper.get_attribute_value(attribute)
    values = value if isinstance(value, list) else [value]
    words = text[1:-1].split(", ")[: len(values)] if isinstance(value, list) else [text]
    for word, item in zip(words, values, strict=True):
        if isinstance(item, float):
            assert struct.pack("f", float(word)) == struct.pack("f", item)
        else:
            assert word == (item.decode() if isinstance(item, bytes) else str(item))


def assert_same_schema(ours, theirs, type_field, homogeneous_field):
    assert (ours.doc, ours.deprecated) == (theirs.doc or "", theirs.deprecated)
    assert ours.location is None or ours.location.line == theirs.line
    pairs = zip((*ours.inputs, *ours.outputs), (*theirs.inputs, *theirs.outputs), strict=True)
    for parameter, formal in pairs:
        assert (parameter.name, parameter.description) == (formal.name, formal.description)
        assert parameter.type == spelled(getattr(formal, type_field))
        assert parameter.optional == (formal.option.name == "Optional")
        kind = "uniform" if getattr(formal, homogeneous_field) else "mixed"
        assert parameter.variadic == (kind if formal.option.name == "Variadic" else "")
        if parameter.variadic and hasattr(formal, "min_arity"):
            assert parameter.min_length == formal.min_arity
    assert [attribute.name for attribute in ours.attributes] == sorted(theirs.attributes)
    for attribute in ours.attributes:
        other = theirs.attributes[attribute.name]
        assert (attribute.required, attribute.description) == (other.required, other.description)
        assert re.sub(r"list\((.*)\)", r"\1s", attribute.type).upper() == other.type.name
        assert_same_default(attribute.default, other._default_value)
    assert [(c.name, set(c.types), c.description) for c in ours.type_constraints] == [
        (c.type_param_str, set(map(spelled, c.allowed_type_strs)), c.description)
        for c in theirs.type_constraints
    ]


def test_every_onnx_schema_equals_the_package(support):
    for theirs in onnx.defs.get_all_schemas_with_history():
        ours = schema_for(support, theirs)
        assert_same_schema(ours, theirs, "type_str", "is_homogeneous")
        assert theirs.file.endswith(f"/{ours.location.path}")
        assert ours.location.url.startswith(
            f"https://github.com/onnx/onnx/blob/v{onnx.__version__}/onnx/defs/"
        )
        assert bool(ours.expansions) == (
            theirs.has_function or theirs.has_context_dependent_function
        )


def test_every_runtime_schema_equals_the_package(probe_cache):
    operators = project("onnxruntime", cache=probe_cache).collect().operators
    schemas = {(*op.key, schema.version): schema for op in operators for schema in op.schemas}
    for theirs in state.get_all_operator_schema():
        ours = schemas.pop((theirs.domain or "ai.onnx", theirs.name, theirs.since_version))
        assert_same_schema(ours, theirs, "typeStr", "isHomogeneous")
        is_own = "/onnx/defs/" not in theirs.file
        assert bool(ours.location) == is_own
        assert ours.borrowed == (not is_own and theirs.domain in ("", "ai.onnx.ml"))
        if is_own:
            assert ours.location.path.startswith("onnxruntime/")
            assert ours.location.url.split("/")[6] in onnxruntime.get_build_info()
    assert not schemas


def test_every_kernel_equals_the_package(support):
    def frozen(types):
        return frozenset((name, frozenset(map(spelled, of))) for name, of in types.items())

    ours = Counter(
        (
            *op.key,
            f"{k.device}ExecutionProvider",
            k.versions[0],
            k.versions[1] or 2**31 - 1,
            frozen(k.types),
        )
        for op in support.catalog.operators
        for k in op.implementations
    )
    assert ours == Counter(
        (k.domain or "ai.onnx", k.op_name, k.provider, *k.version_range, frozen(k.type_constraints))
        for k in state.get_all_opkernel_def()
    )


def test_the_sources_merge_quietly_in_either_order(support, probe_cache):
    report = Report()
    merged = project("onnxruntime", "onnx", cache=probe_cache, report=report).collect()
    catalog = choose(merged, report=report)
    assert catalog.operators == support.catalog.operators
    assert not (report.warnings or report.notes or any(op.conflicts for op in catalog.operators))


@pytest.mark.parametrize(
    ("key", "tier"),
    [
        (("ai.onnx", "LayerNormalization"), "Core"),
        (("ai.onnx.ml", "Scaler"), "Extended"),
        (("ai.onnx", "SimplifiedLayerNormalization"), "Contrib"),
        (("com.microsoft", "Attention"), "Contrib"),
        (("ai.onnx.preview.training", "Adam"), "Experimental"),
        (("com.microsoft.nchwc", "Conv"), "Internal"),
    ],
)
def test_default_tiers(support, key, tier):
    assert support.operators[key].tier == tier


def test_defaults_and_links_read_as_upstream_wrote_them(support):
    assert support.operators["ai.onnx", "LeakyRelu"].schemas[-1].attributes[0].default == "0.01"
    resize = schema_for(support, onnx.defs.get_schema("Resize", 18))
    defaults = {attribute.name: attribute.default for attribute in resize.attributes}
    assert (defaults["mode"], defaults["antialias"], defaults["axes"]) == ("nearest", "0", None)
    assert resize.doc_base == f"https://github.com/onnx/onnx/blob/v{onnx.__version__}/docs/"


def test_no_build_path_is_kept(support):
    assert not re.search(r"/project/|onnxruntime_src|vcpkg|site-packages", repr(support.catalog))


@pytest.mark.integration
def test_nearly_every_operator_that_onnx_tests_has_an_example(support):
    from onnx.backend.test.case import collect_snippets

    with warnings.catch_warnings(action="ignore"):
        snippets = collect_snippets()
    ours = {operator.name for operator in support.operators.values() if operator.examples}
    theirs = {name for name in snippets if onnx.defs.has(name)}
    assert len(theirs) > 150
    assert len(theirs - ours) <= len(theirs) // 20, sorted(theirs - ours)


def test_a_gpu_build_that_crashes_gives_one_clear_error(tmp_path, monkeypatch):
    state_module = (
        "import os\n"
        "def get_all_operator_schema(): return []\n"
        "def get_all_opkernel_def(): os.kill(os.getpid(), 9)\n"
    )
    files = {
        "onnxruntime/__init__.py": "from .capi import *\ndef get_device(): return 'GPU'\n",
        "onnxruntime/capi/__init__.py": "from . import onnxruntime_pybind11_state\n",
        "onnxruntime/capi/onnxruntime_pybind11_state.py": state_module,
    }
    monkeypatch.setenv("PYTHONPATH", str(write(tmp_path, files)))
    with pytest.raises(OpatlasError, match=r"GPU build crashes.*snapshot"):
        project("onnxruntime").collect()
