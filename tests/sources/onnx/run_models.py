"""Runs models as a user would, and prints what became of each. It shares no code with `measure`.

    python run_models.py PROVIDER < PATHS

Beside each model is a .npz file with its inputs. bfloat16 comes as uint16, under `NAME:bfloat16`.
"""

import sys

import numpy
import onnxruntime

CPU = "CPUExecutionProvider"
WEBGPU = "WebGpuExecutionProvider"


def run(path, providers):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    if providers[0] != CPU:  # as the providers that compile graphs recommend
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    if CPU not in providers:
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    if providers[0] == WEBGPU:
        devices = [each for each in onnxruntime.get_ep_devices() if each.ep_name == WEBGPU]
        options.add_provider_for_devices(devices[:1], {"preserveDevice": "1"})  # this saves time
        providers = None
    feeds = {}
    for key, array in numpy.load(f"{path}.npz").items():
        name, _, bfloat = key.partition(":")
        value = onnxruntime.OrtValue
        if bfloat:
            feeds[name] = value.ortvalue_from_numpy_with_onnx_type(array, 16)
        else:
            feeds[name] = value.ortvalue_from_numpy(array)
    try:
        session = onnxruntime.InferenceSession(path, options, providers, enable_fallback=False)
        session.run_with_ort_values(None, feeds)
    except Exception as error:
        return ascii(str(error)[-200:])
    return ""


if __name__ == "__main__":
    provider = f"{sys.argv[1]}ExecutionProvider"
    onnxruntime.set_default_logger_severity(4)
    if provider == WEBGPU:
        import onnxruntime_ep_webgpu as plug_in

        onnxruntime.register_execution_provider_library(provider, plug_in.get_library_path())
    for line in sys.stdin.read().splitlines():
        error = run(line, [provider])
        has_fallen_back = error and provider != CPU and not run(line, [provider, CPU])
        outcome = "fallback" if has_fallen_back else "fails" if error else "runs"
        print("outcome:", outcome, error, flush=True)
