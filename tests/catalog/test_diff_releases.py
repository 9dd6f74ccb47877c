"""Two real releases of ONNX Runtime, against a brute-force comparison of their raw registries."""

import json
import re
import subprocess
import sys
from itertools import product
from unittest import mock

import pytest

from opatlas.catalog.diff import compare
from opatlas.model import replace
from opatlas_sources.onnx.rules import OnnxRuntimeRules
from tests import corpus
from tests.helpers import project

pytestmark = pytest.mark.corpus

DUMP = """
import json
from onnxruntime.capi import onnxruntime_pybind11_state as state
print(json.dumps({
    "schemas": [
        [s.domain or "ai.onnx", s.name, s.since_version, sorted(s.attributes),
         [i.name for i in s.inputs],
         {c.type_param_str: c.allowed_type_strs for c in s.type_constraints}]
        for s in state.get_all_operator_schema()],
    "kernels": [
        [k.domain or "ai.onnx", k.op_name, k.provider, *k.version_range, k.type_constraints]
        for k in state.get_all_opkernel_def()],
}))
"""


def spelled(types):
    bare = (re.sub(r"(?<!sparse_)tensor\((\w+)\)", r"\1", name) for name in types)
    return {re.sub(r"\bdouble\b", "float64", re.sub(r"\bfloat\b", "float32", n)) for n in bare}


def unmeasured(catalog):
    """With only what the raw registry shows: no calls and no function bodies."""
    operators = (
        replace(op, observations=(), schemas=tuple(replace(s, expansions=()) for s in op.schemas))
        for op in catalog.operators
    )
    return replace(catalog, operators=tuple(operators))


class Release:
    def __init__(self, python):
        dump = json.loads(subprocess.run([python, "-c", DUMP], capture_output=True).stdout)
        self.catalog = unmeasured(project({"kind": "onnxruntime", "python": python}).collect())
        self.schemas = {tuple(row[:3]): row[3:] for row in dump["schemas"]}
        self.names = {tuple(row[:2]) for row in dump["schemas"] + dump["kernels"]}
        self.kernels = {
            key: [
                {name: spelled(values) for name, values in types.items()}
                for domain, name, provider, first, last, types in dump["kernels"]
                if (domain, name, provider) == (*key[:2], "CPUExecutionProvider")
                and (first == key[2] or first <= key[2] <= last < 2**31 - 1)
            ]
            for key in self.schemas
        }

    def allowed(self, key):
        return {name: spelled(types) for name, types in self.schemas[key][2].items()}


@pytest.fixture(scope="module")
def releases():
    python = str(corpus.environment("onnxruntime==1.20.1") / "bin/python")
    old, new = Release(python), Release(sys.executable)
    with mock.patch.multiple(OnnxRuntimeRules, casts=lambda *_: {}, built_in=lambda *_: ""):
        return old, new, compare(old.catalog, new.catalog).changes


def test_operators_and_versions(releases):
    old, new, changes = releases
    for kind, names in (("added", new.names - old.names), ("removed", old.names - new.names)):
        assert {
            (c.domain, c.name) for c in changes if (c.area, c.kind) == ("operator", kind)
        } == names
    versions = {key for key in new.schemas.keys() - old.schemas if key[:2] in old.names}
    assert versions
    assert {
        (c.domain, c.name, *c.versions) for c in changes if c.wording == "New version."
    } == versions


def test_interfaces(releases):
    old, new, changes = releases
    expected, found = set(), set()
    for key in old.schemas.keys() & new.schemas:
        for was, now in zip(old.schemas[key][:2], new.schemas[key][:2], strict=True):
            expected |= {(key, name) for name in set(was) ^ set(now)}
        before, after = old.allowed(key), new.allowed(key)
        expected |= {(key, t, e) for t in before.keys() & after for e in before[t] ^ after[t]}
    for change in changes:
        if (key := (change.domain, change.name, *change.versions)) not in old.schemas:
            continue
        if re.match(r"New \w+ (input|attribute)|(Input|Attribute) {} was removed", change.wording):
            found.add((key, change.values[0]))
        elif re.match(r"Input {} is now named", change.wording):
            found |= {(key, name) for name in change.values}
        elif change.wording.startswith("Type {}"):
            found |= {(key, change.values[0], element) for element in change.values[1]}
    assert expected
    assert found == expected


def test_every_type_combination(releases):
    old, new, changes = releases
    differing = 0
    for key in (key for key in new.schemas if key[:2] in old.names):
        sides = old.kernels.get(key, []), new.kernels[key]
        axes = {}
        for name, types in (pair for side in sides for kernel in side for pair in kernel.items()):
            axes.setdefault(name, set(new.allowed(key).get(name, ()))).update(types)
        if all(sides):  # a type parameter that the old schema lacks has nothing to compare with
            axes = {n: axes[n] for n in axes if n in old.allowed(key) or n not in new.allowed(key)}

        def listed(kernels, allowed, axes=axes):
            """A kernel may name types that its schema forbids, and no valid call has those."""
            lists = ([k.get(n, axes[n]) for n in axes] for k in kernels)
            valid = [allowed.get(name, axes[name]) for name in axes]
            return {c for of in lists for c in product(*map(set.intersection, map(set, of), valid))}

        before = listed(sides[0], old.allowed(key) if key in old.schemas else {})
        after = listed(sides[1], new.allowed(key))
        for kind, expected in (("added", after - before), ("removed", before - after)):
            reported = [
                combination
                for c in changes
                if (c.domain, c.name, c.device, c.kind) == (*key[:2], "CPU", kind)
                and key[2] in c.versions
                for combination in c.types or [{}]
            ]
            assert listed(reported, {}) == expected, (key, kind)
            differing += len(expected)
    assert differing
    print(f"{differing} combinations differ")
