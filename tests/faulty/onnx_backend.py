"""ONNX Runtime's CPU as a backend, with one kind of fault planted in every operator."""

import numpy
import onnx
import onnxruntime


def _changed(x):
    return ~x if x.dtype == bool else (x + 1 + abs(x)).astype(x.dtype)


def _last_element(x):
    flat = x.flatten()
    flat[-1:] = _changed(flat[-1:])
    return flat.reshape(x.shape)


OF_RESULTS = {
    "last element": _last_element,
    "two percent": lambda x: x * 1.02 + 0.002 if x.dtype.kind == "f" else _changed(x),
    "reversed": lambda x: x.flatten()[::-1].reshape(x.shape),
}
OF_INPUTS = {
    "ignores sign": lambda x: abs(x) if x.dtype.kind == "f" else x,
    "saturates": lambda x: x.clip(-20, 20) if x.dtype.kind == "f" else x,
}


def prepare(model, fault="none"):
    model, options = onnx.load(model), onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    node = model.graph.node[0]
    if fault == "ignores attributes":
        opset = max(each.version for each in model.opset_import if each.domain == node.domain)
        known = onnx.defs.get_schema(node.op_type, opset, node.domain).attributes
        for attribute in [a for a in node.attribute if known[a.name].default_value.type]:
            node.attribute.remove(attribute)
        for output in model.graph.output:
            output.ClearField("type")
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)

    def changed(value, faults):
        is_numeric = isinstance(value, numpy.ndarray) and value.dtype.kind in "fiub"
        return numpy.asarray(faults[fault](value)) if is_numeric and fault in faults else value

    def run(inputs):
        first, *others = session.run(None, {k: changed(v, OF_INPUTS) for k, v in inputs.items()})
        return [changed(first, OF_RESULTS), *others]

    return run
