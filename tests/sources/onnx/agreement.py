"""Measures how often a snapshot's verdict agrees with whether ONNX Runtime opens a CPU session.

    python -m tests.sources.onnx.agreement [--python PATH] [--count N] [--seed N]

`--python` names an interpreter with another release of ONNX Runtime. `unknown` is a miss.
"""

import argparse
import random
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import onnx
from onnx import TensorProto, helper

from opatlas.catalog.support import Support
from opatlas.catalog.support.check_model import check_model
from opatlas.snapshot.codec import read_snapshot, write_snapshot
from tests.helpers import project

OPEN_SESSIONS = """
import sys, numpy, onnxruntime
onnxruntime.set_default_logger_severity(4)
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
for path in sys.stdin.read().splitlines():
    try:
        session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        if "--run" in sys.argv:
            types = {"tensor(float)": "float32", "tensor(int64)": "int64"}
            inputs = session.get_inputs()
            session.run(None, {x.name: numpy.ones(x.shape, types[x.type]) for x in inputs})
        print("error:", flush=True)
    except Exception as error:
        print("error:", ascii(str(error)), flush=True)
"""
# Attributes that make a node well formed. They say nothing of types or kernels.
ATTRIBUTES = {
    "BitShift": {"direction": "LEFT"},
    "Einsum": {"equation": "ij->ji"},
    "GRU": {"hidden_size": 2},
    "LSTM": {"hidden_size": 2},
    "Mod": {"fmod": 1},
    "Pack": {"bits": 2},
    "RNN": {"hidden_size": 2},
    "RegexFullMatch": {"pattern": "a"},
    "StringNormalizer": {"locale": "C"},
    "TfIdfVectorizer": {
        "mode": "TF",
        "ngram_counts": [0],
        "ngram_indexes": [0, 1],
        "pool_int64s": [1, 2],
    },
    "Unpack": {"bits": 2},
}
REQUIRED_VALUES = {"INT": 1, "INTS": [1, 1], "FLOAT": 1.0, "FLOATS": [1.0, 1.0], "STRING": "a"}
OUTPUT_TYPE_ATTRIBUTES = ("to", "dtype", "output_dtype", "output_datatype")
ANY_TYPE = [f"tensor({name.lower()})" for name in TensorProto.DataType.keys()[1:17]]


def type_proto(spelling):
    container, _, inner = spelling[:-1].partition("(")
    if container == "tensor":
        return helper.make_tensor_type_proto(TensorProto.DataType.Value(inner.upper()), None)
    make = {"seq": helper.make_sequence_type_proto, "optional": helper.make_optional_type_proto}
    return make[container](type_proto(inner))


def one_node_model(schema, opset, chance):
    """Inputs have types but no shapes; outputs have neither. One type in 20 ignores the schema."""
    types = {}
    for constraint in schema.type_constraints:
        allowed = sorted(kind for kind in constraint.allowed_type_strs if "map" not in kind)
        shared = [kind for kind in types.values() if kind in allowed]
        choices = shared if shared and chance.random() < 0.4 else allowed
        types[constraint.type_param_str] = chance.choice(
            ANY_TYPE if chance.random() < 0.05 else choices
        )
    formals = schema.inputs if chance.random() < 0.3 else schema.inputs[: schema.min_input]
    if schema.name in ("Resize", "Optional", "OptionalHasElement", "OptionalGetElement", "STFT"):
        formals = schema.inputs[:3]
    inputs = [
        helper.make_value_info(
            f"x{number}", type_proto(types.get(formal.type_str, formal.type_str))
        )
        for number, formal in enumerate(formals)
    ]
    attributes = {
        name: REQUIRED_VALUES[attribute.type.name]
        for name, attribute in schema.attributes.items()
        if attribute.required
    } | ATTRIBUTES.get(schema.name, {})
    result = types.get(schema.outputs[0].type_str, "").rpartition("(")[2].rstrip(")")
    for name in schema.attributes:
        if name in OUTPUT_TYPE_ATTRIBUTES and (name == "to" or chance.random() < 0.6):
            attributes[name] = TensorProto.DataType.Value(result.upper())
    if schema.name in ("Constant", "ConstantOfShape"):
        element = TensorProto.DataType.Value(result.upper())
        attributes["value"] = helper.make_tensor(
            "v", element, [1], [b"a" if result == "string" else 1]
        )
    if schema.name == "Split" and "num_outputs" in schema.attributes and len(inputs) == 1:
        attributes["num_outputs"] = 1
    outputs = [f"y{number}" for number in range(max(schema.min_output, 1))]
    node = helper.make_node(schema.name, [x.name for x in inputs], outputs, **attributes)
    graph = helper.make_graph(
        [node], "g", inputs, map(helper.make_empty_tensor_value_info, outputs)
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)


def one_node_models(count, seed, newest_opset):
    """Over the default domain's operators, except those that need a subgraph."""
    chance = random.Random(seed)
    schemas = sorted(
        (schema.name, opset)
        for schema in onnx.defs.get_all_schemas()
        if not schema.domain
        and not any(item.type.name == "GRAPH" for item in schema.attributes.values())
        for opset in range(11, newest_opset + 1)
        if onnx.defs.has(schema.name, opset)
    )
    opsets = {}
    for name, opset in schemas:
        opsets.setdefault(name, []).append(opset)
    for number in range(count):
        name = chance.choice(list(opsets))
        opset = chance.choice(opsets[name])
        model = one_node_model(onnx.defs.get_schema(name, opset), opset, chance)
        yield f"{name}-{opset}-{number}", model


def backend_models():
    from onnx.backend.test.case import model, node

    with warnings.catch_warnings(action="ignore"):
        cases = [*node.collect_testcases(None), *model.collect_testcases()]
    yield from ((case.name, case.model) for case in cases if case.model)
    for path in sorted(Path(onnx.__file__).parent.glob("backend/test/data/light/*.onnx")):
        yield path.stem, onnx.load(path)


def session_errors(paths, python, *flags):
    """For each model, why no session opens; empty if one does. `--run` also runs it."""
    errors = []
    while len(errors) < len(paths):
        rest = "\n".join(map(str, paths[len(errors) :]))
        done = subprocess.run(
            [python, "-c", OPEN_SESSIONS, *flags], input=rest, capture_output=True, encoding="utf-8"
        )
        assert done.returncode <= 0, done.stderr
        lines = done.stdout.splitlines()
        errors += [line[7:] for line in lines if line.startswith("error:")]
        errors += ["crashed"] if done.returncode else []
    return errors


def misses(models, support, folder, python=sys.executable):
    """How many models there are, how many open, and a line for each that we get wrong."""
    paths = []
    newest_format = min(seen.model_format or 99 for seen in support.catalog.inspected)
    for name, model in models:
        model.ir_version = min(model.ir_version, newest_format)
        paths.append(Path(folder, f"{name}.onnx"))
        paths[-1].write_bytes(model.SerializeToString())
    errors = session_errors(paths, python)
    wrong = []
    for path, error in zip(paths, errors, strict=True):
        outcome = check_model(str(path), support, "CPU")
        if outcome.supported != (not error):
            ours = outcome.blockers[0].reason if outcome.blockers else outcome.nodes
            wrong.append(f"{path.stem}: {outcome.supported}, {ours}; {error[-260:] or 'it opens'}")
    return len(paths), errors.count(""), wrong


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        sources = project("onnx", {"kind": "onnxruntime", "python": options.python})
        write_snapshot(sources.collect(), Path(folder, "cpu.opatlas"))
        support = Support(read_snapshot(Path(folder, "cpu.opatlas")))
        generated = one_node_models(
            options.count, options.seed, support.inspected.ceiling("ai.onnx", "CPU")
        )
        for title, models in (("one-node", generated), ("backend", backend_models())):
            total, opened, wrong = misses(models, support, folder, options.python)
            print(*sorted(wrong), sep="\n")
            said = dict(Counter(line.split()[1].rstrip(",") for line in wrong))
            rate = 100 * (total - len(wrong)) / total
            print(f"{title} models: {rate:.2f}% of {total} ({opened} open); wrongly said {said}")


if __name__ == "__main__":
    main()
