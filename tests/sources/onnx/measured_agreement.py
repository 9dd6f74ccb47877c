"""Measures how often a snapshot's answer agrees with running a model on a provider.

    python -m tests.sources.onnx.measured_agreement SNAPSHOT [--device D] [--python PATH]

The models are ONNX's own backend test cases, moved to a random opset and random types. A case
counts at an opset if it runs there on the CPU in its own types, so that only types are at issue.
"""

import argparse
import random
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import numpy
import onnx
from onnx import TensorProto, helper, numpy_helper

from opatlas.catalog.support import Support
from opatlas.catalog.support.check_model import check_model
from opatlas.catalog.support.question import ask
from opatlas.catalog.support.reasons import Why
from opatlas.catalog.support.verdict import Verdict
from opatlas.model import canonical_type
from opatlas.snapshot.codec import read_snapshot

TYPES = """float float16 bfloat16 double int8 int16 int32 int64 uint8 uint16 uint32 uint64 bool"""
NUMBERS = {f"tensor({name})": TensorProto.DataType.Value(name.upper()) for name in TYPES.split()}
SPELLINGS = {number: spelling for spelling, number in NUMBERS.items()}
STATUSES = {"runs": ("native", "cast", "function"), "fallback": ("fallback",)}
STATUSES["fails"] = ("no-kernel", "invalid")


def one_node_cases():
    """By operator: the cases of one node whose values are tensors of usual types."""
    from onnx.backend.test.case import node

    with warnings.catch_warnings(action="ignore"):
        cases = node.collect_testcases(None)
    found = {}
    for case in cases:
        graph = case.model.graph
        values = [*graph.input, *graph.output]
        if (
            len(graph.node) == 1
            and "expanded" not in case.name
            and not any(item.type == item.GRAPH for item in graph.node[0].attribute)
            and all(value.type.tensor_type.elem_type in SPELLINGS for value in values)
        ):
            found.setdefault((graph.node[0].domain, graph.node[0].op_type), []).append(case)
    return found


def parameters(case, schema):
    """The type parameter of each value, and the types that the case gives them."""
    graph, of = case.model.graph, {}
    for names, formals in (
        (graph.node[0].input, schema.inputs),
        (graph.node[0].output, schema.outputs),
    ):
        for number, name in enumerate(names if formals else ()):
            of[name] = formals[min(number, len(formals) - 1)].type_str
    known = {constraint.type_param_str for constraint in schema.type_constraints}
    values = (v for v in [*graph.input, *graph.output] if of.get(v.name) in known)
    return of, {of[value.name]: SPELLINGS[value.type.tensor_type.elem_type] for value in values}


def other_types(case, schema, chance):
    """Parameters of inputs get random types. Those of results follow `to`, or are inferred."""
    of, own = parameters(case, schema)
    node = case.model.graph.node[0]
    chosen = {of.get(name) for name in node.input}
    chosen |= {of[node.output[0]]} if node.op_type in ("Cast", "BitCast") else set()
    types = {}
    for constraint in schema.type_constraints:
        if (name := constraint.type_param_str) in chosen and name in own:
            allowed = [kind for kind in NUMBERS if kind in constraint.allowed_type_strs]
            types[name] = (
                chance.choice(allowed) if allowed and chance.random() < 0.85 else own[name]
            )
    return types


@numpy.errstate(all="ignore")
def save(case, schema, opset, types, path, ir_version, has_constants):
    """With `has_constants`, only the first input is fed. Returns `types` with the results'."""
    of, _ = parameters(case, schema)
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    graph, node, feeds = model.graph, model.graph.node[0], {}
    for value, array in zip(list(graph.input), case.data_sets[0][0], strict=True):
        array = numpy_helper.to_array(array) if isinstance(array, TensorProto) else array
        number = NUMBERS.get(types.get(of.get(value.name)), value.type.tensor_type.elem_type)
        kind, array = helper.tensor_dtype_to_np_dtype(number), numpy.asarray(array)
        if kind.kind in "iub" and array.dtype.kind not in "iub":  # neither zero nor out of range
            array = numpy.nan_to_num(abs(array.astype(float))).clip(1, 5)
        array = array.astype(kind)
        if value.name == node.input[0] or not has_constants:
            value.type.tensor_type.elem_type = number
            is_bfloat = number == TensorProto.BFLOAT16
            feeds[value.name + ":bfloat16" * is_bfloat] = array.view("u2") if is_bfloat else array
        else:
            graph.initializer.append(numpy_helper.from_array(array, value.name))
            graph.input.remove(value)
    for value in graph.output:
        value.ClearField("type")
    for attribute in node.attribute:
        if attribute.name in ("nodes_splits", "leaf_weights", "membership_values") and types:
            kind = helper.tensor_dtype_to_np_dtype(NUMBERS[types["T"]])
            attribute.t.CopyFrom(
                numpy_helper.from_array(numpy_helper.to_array(attribute.t).astype(kind))
            )
        if attribute.name == "to" and of[node.output[0]] in types:
            attribute.i = NUMBERS[types[of[node.output[0]]]]
    if node.op_type == "Mod" and ("float" in types.get("T", "") or "double" in types.get("T", "")):
        del node.attribute[:]
        node.attribute.append(helper.make_attribute("fmod", 1))  # floats require it
    del model.opset_import[:]
    model.opset_import.append(helper.make_opsetid(node.domain, opset))
    model.ir_version = ir_version
    path.write_bytes(model.SerializeToString())
    numpy.savez(f"{path}.npz", **feeds)
    results = onnx.shape_inference.infer_shapes(model).graph.output
    kinds = {of.get(value.name): value.type.tensor_type.elem_type for value in results}
    named = {constraint.type_param_str for constraint in schema.type_constraints}
    return {n: SPELLINGS[k] for n, k in kinds.items() if n in named and k in SPELLINGS} | types


def outcomes(paths, device, python):
    found = []
    while len(found) < len(paths):
        command = [python, Path(__file__).with_name("run_models.py"), device]
        rest = "\n".join(map(str, paths[len(found) :]))
        done = subprocess.run(command, input=rest, capture_output=True, encoding="utf-8")
        assert done.returncode <= 0, done.stderr
        lines = (line.split(" ", 2) for line in done.stdout.splitlines())
        found += [(line[1], line[2]) for line in lines if line[0] == "outcome:"]
        found += [("fails", "crashed")] if done.returncode else []
    return found


def names_cause(reason, path):
    """Whether a partial answer names an attribute of the model, or the way it gets its inputs."""
    graph = onnx.load(path).graph
    features = ["constant " if graph.initializer else "computed "]
    features += [f"{attribute.name}=" for attribute in graph.node[0].attribute]
    return any(feature in reason for feature in features)


def warns(reason, path):
    """Whether an answer excepts scalars, empty tensors or a name, and the model has that."""
    graph = onnx.shape_inference.infer_shapes(onnx.load(path)).graph
    tensors = [value.type.tensor_type for value in (*graph.input, *graph.output)]
    shapes = [tensor.shape.dim for tensor in tensors if tensor.HasField("shape")]
    sizes = [size.dim_value for shape in shapes for size in shape if size.HasField("dim_value")]
    features = [f"an input named {name}" for name in graph.node[0].input if name]
    features += [] if all(shapes) else ["a scalar"]
    features += ["an empty tensor"] if 0 in sizes else []
    return any(feature in reason for feature in features)


def trials(catalog, device, python, count, seed, folder, only=()):
    """Writes models and runs them. Gives each as a question, with what became of it."""
    chance, cases = random.Random(seed), one_node_cases()
    registry = next(seen for seen in catalog.inspected if seen.framework == "onnxruntime")
    newest = {opset.domain: opset.newest for opset in registry.opsets}
    keys = [
        key for key in sorted(cases) if (not only or key[1] in only) and "preview" not in key[0]
    ]
    questions = []
    while len(questions) < count:
        domain, name = chance.choice(keys)
        opset = chance.randint(1 if domain else 7, newest[domain or "ai.onnx"])
        if onnx.defs.has(name, opset, domain):
            case, schema = (
                chance.choice(cases[domain, name]),
                onnx.defs.get_schema(name, opset, domain),
            )
            types = other_types(case, schema, chance)
            path = Path(folder, f"{len(questions)}.onnx")
            form = registry.model_format, chance.random() < 0.5
            types = save(case, schema, opset, types, path, *form)
            save(case, schema, opset, {}, path.with_suffix(".own"), *form)
            questions.append((path, case.name, (domain or "ai.onnx", name), opset, types))
    controls = outcomes([path.with_suffix(".own") for path, *_ in questions], "CPU", python)
    questions = [
        q for q, (outcome, _) in zip(questions, controls, strict=True) if outcome == "runs"
    ]
    truths = outcomes([path for path, *_ in questions], device, python)
    return list(zip(questions, truths, strict=True))


def model_verdict(path, support, device):
    outcome = check_model(str(path), support, device)
    against = [*outcome.blockers, *outcome.fallbacks]
    return against[0] if against else Verdict("native", Why.STATED("nothing stops it"))


def grades(catalog, device, tried):
    """For each command, how many answers got each grade; and a line for each that is not right."""
    support, lines = Support(catalog), []
    counts = {"support": Counter(), "check-model": Counter()}
    for (path, title, key, opset, types), (truth, error) in tried:
        asked = [f"{name}={canonical_type(kind)}" for name, kind in types.items()]
        by_type = ask(support, support.operators[key], device, opset, asked)[0]
        is_partial = by_type.partial or "partial" in by_type.caveat
        answers = by_type, model_verdict(path, support, device)
        for command, answer in zip(counts, answers, strict=True):
            grade = "unknown" if answer.status == "unknown" else "wrong"
            if answer.status in STATUSES[truth]:
                grade = "right"
            elif answer is by_type and is_partial and names_cause(answer.reason, path):
                grade = "partial"
            elif answer is by_type and warns(answer.reason, path):
                grade = "warned"
            counts[command][grade] += 1
            if grade != "right":
                question = f"{title} {opset} {' '.join(asked)}"
                said = f"{answer.status} ({answer.reason})"
                lines.append(f"{command} {grade}: {question}: {said}, but {truth} {error}")
    return counts, sorted(lines)


def compare(catalog, device, *arguments):
    return grades(catalog, device, trials(catalog, device, *arguments))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("snapshot", type=Path)
    parser.add_argument("--device", default="CPU")
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        catalog = read_snapshot(options.snapshot)
        counts, lines = compare(
            catalog, options.device, options.python, options.count, options.seed, folder
        )
    print(*lines, sep="\n")
    for command, of in counts.items():
        shares = (f"{n} {grade} ({n / of.total():.2%})" for grade, n in of.most_common())
        print(f"{command}, {of.total()} models: {', '.join(shares)}")


if __name__ == "__main__":
    main()
