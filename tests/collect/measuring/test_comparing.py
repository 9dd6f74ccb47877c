"""What the comparison of results accuses, and what it excuses."""

import itertools

import numpy
import pytest

from opatlas.collect.measuring.comparing import Reference, Subject, compare
from opatlas.collect.measuring.script_library import SampleTensor
from opatlas.collect.measuring.trial_inputs import Trial


def compared(device, *references, values=(1, 2, 3), kind="float32", operator="", **settings):
    def on_array(function):
        def call(inputs, wider=()):
            x = inputs["x"]
            return function(numpy.array(x.elements(), dict(wider).get(kind, kind)))

        return call

    known = [
        Reference("r", on_array(each), n == 0, **settings) for n, each in enumerate(references)
    ]
    subject = Subject(on_array(device), known, lambda inputs: "", [kind], operator=operator)
    trial = Trial({"x": SampleTensor((len(values),), values, type=kind)})
    found = []
    compare(lambda function, **_: found.append(function()), subject, [[trial]])
    return found[0].get("comparison", {})


def same(x):
    return x


@pytest.mark.parametrize(
    "device, references, more, result",
    [
        (lambda x: x * 1.0005, [same], {}, "agrees"),
        (lambda x: x * 1.005, [same], {}, "differs"),
        (lambda x: x * 1.005, [same], {"kind": "float16"}, "agrees"),
        (lambda x: x * numpy.nan, [same], {}, "differs"),
        (lambda x: x.reshape(1, 3), [same], {}, "differs"),
        (lambda x: x + 1, [same], {"kind": "int32"}, "differs"),
        (lambda x: None, [same], {}, "differs"),
        (lambda x: x.astype(str), [same], {}, "differs"),
        (same, [lambda x: [x, x]], {}, "differs"),
        # Only halves show how it rounds.
        (lambda x: numpy.floor(x + 0.5), [numpy.round], {"operator": "Round"}, "differs"),
        (numpy.rint, [numpy.round], {"operator": "Round"}, "agrees"),
        (numpy.isinf, [numpy.isnan], {"operator": "isnan"}, "differs"),
        # Plain lists do not say where a result ends.
        (lambda x: x.tolist(), [same], {}, None),
        # The references disagree.
        (lambda x: -x, [same, lambda x: 2 * x], {}, None),
        # The inputs are outside the domain.
        (same, [lambda x: x * numpy.nan], {}, None),
        # A tie.
        (lambda x: numpy.int64(1), [numpy.argmax], {"values": (3, 3, 1)}, None),
        # The device saturates where the reference wraps around.
        (lambda x: x * 0 + 127, [lambda x: x * x], {"values": (20,), "kind": "int8"}, None),
        # The device is the reference, and has no wider type.
        (same, [same], {"kind": "float64", "is_measured": True}, None),
    ],
)
def test_results(device, references, more, result):
    assert compared(device, *references, **more).get("result") == result


def test_values_that_change_from_run_to_run_are_not_recorded():
    runs = itertools.count(5)
    found = compared(lambda x: x * next(runs), same)
    assert found["worst_result"].startswith("zeros or arbitrary values")
    assert compared(numpy.zeros_like, same) == found
    assert compared(numpy.ones_like, same) == found
    assert found["worst_expected"] == "[1, 2, 3] of shape [3]"
