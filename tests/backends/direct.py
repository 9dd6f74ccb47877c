"""Each backend as its own manual uses it, without opatlas. A function raises if a model fails."""

import os
import sys

os.environ.update(ORT_DISABLE_TELEMETRY="1", RUST_BACKTRACE="0", TF_CPP_MIN_LOG_LEVEL="3")
sys.modules["openvino_telemetry"] = None


def onnx_tract(path, inputs):
    import tract

    tract.onnx().load(path).into_model().into_runnable().run(list(inputs.values()))


def onnx_opencv(path, inputs):
    import cv2

    net = cv2.dnn.readNetFromONNX(str(path))
    for name, value in inputs.items():
        net.setInput(value, name)
    net.forward(net.getUnconnectedOutLayersNames())


def onnx_openvino(path, inputs):
    import openvino

    openvino.compile_model(str(path), "CPU")(list(inputs.values()))


def _run_onnx(model, arrays):
    import onnxruntime

    session = onnxruntime.InferenceSession(model.SerializeToString())
    session.run(None, {port.name: x for port, x in zip(session.get_inputs(), arrays, strict=False)})


def torch_onnx(program, inputs):
    import torch

    _run_onnx(torch.onnx.export(program, verbose=False).model_proto, [x.numpy() for x in inputs])


def torch_coreml(program, inputs):
    import coremltools

    target = coremltools.target.iOS17
    coremltools.convert(program.run_decompositions({}), minimum_deployment_target=target)


def torch_executorch(program, inputs):
    from executorch.exir import to_edge_transform_and_lower
    from executorch.runtime import Runtime

    buffer = to_edge_transform_and_lower(program).to_executorch().buffer
    loaded = Runtime.get().load_program(buffer)
    loaded.load_method("forward").execute(inputs)


def tensorflow_litert(function, inputs):
    import tensorflow as tf
    from ai_edge_litert.interpreter import Interpreter

    model = tf.lite.TFLiteConverter.from_concrete_functions([function]).convert()
    interpreter = Interpreter(model_content=model)
    interpreter.allocate_tensors()
    for port, x in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.set_tensor(port["index"], x.numpy())
    interpreter.invoke()


def tensorflow_onnx(function, inputs):
    import tensorflow as tf
    import tf2onnx

    signature = [tf.TensorSpec.from_tensor(x) for x in inputs]
    model, _ = tf2onnx.convert.from_function(tf.function(lambda *x: function(*x)), signature, 18)
    _run_onnx(model, [x.numpy() for x in inputs])


def tensorflow_xla(function, inputs):
    import tensorflow as tf

    tf.function(lambda *x: function(*x), jit_compile=True)(*inputs)
