"""Works out which release a tree is, its opsets, and the providers whose kernels are all there."""

import re
from contextlib import suppress
from pathlib import Path

from opatlas.model import Inspection, Operator, Opset
from opatlas.scanning.cpp import Branch, Finding, Findings
from opatlas_sources.onnx.convert import DEFAULT_DOMAIN, STANDARD_TIERS, devices_in_full
from opatlas_sources.onnx.tree.constants import NHWC_DOMAIN
from opatlas_sources.onnx.tree.join_notes import HAS_LIST

CEILING = "ceiling"  # starts a note with the newest opset that the runtime's optimizers know

_CEILING = re.compile(r"kMaxSupportedOpset = (\d{1,4});")
_VERSION = re.compile(r"""^__version__ = ["']([\w.+-]{1,40})["']""", re.MULTILINE)
# Maps an opset of ai.onnx to the opset of ai.onnx.ml that was released with it.
_ML_OPSETS = {12: 2, 16: 3, 20: 4, 21: 5}


def read_ceiling(path: str, branch: Branch) -> Findings:
    for opset in _CEILING.findall(branch.unit.files[path].text):
        yield Finding(path, 1, note=(CEILING, opset))


def inspection(framework: str, findings: list[Finding], root: Path) -> Inspection | None:
    """Return `None` unless the tree has the complete kernel list of at least one provider."""
    operators = [finding.operator for finding in findings if finding.operator]
    notes = [finding.note for finding in findings if finding.note]
    with_lists = {note[1] for note in notes if note[0] == HAS_LIST}
    if not (devices := tuple(d for d in devices_in_full(operators) if d in with_lists)):
        return None
    is_whole = "CPU" in devices
    stated = [int(note[1]) for note in notes if note[0] == CEILING]
    return Inspection(
        framework,
        _version(root) if is_whole else "",
        devices=devices,
        domains=tuple(sorted({*STANDARD_TIERS, *(operator.domain for operator in operators)})),
        opsets=_opsets(operators, max(stated, default=0)) if is_whole else (),
    )


def _version(root: Path) -> str:
    for path in (root / "onnxruntime" / "__init__.py", root / "__init__.py"):
        with suppress(OSError):
            if stated := _VERSION.search(path.read_text("utf-8", "replace")):
                return stated[1]
    return ""


def _opsets(operators: list[Operator], stated: int) -> tuple[Opset, ...]:
    """Infer each domain's newest opset from its schemas and CPU kernels, which follow ONNX."""
    newest = {DEFAULT_DOMAIN: stated}
    for operator in operators:
        on_cpu = (k.versions for k in operator.implementations if k.device == "CPU")
        versions = [*(s.version for s in operator.schemas), *(v[0] for v in on_cpu if v)]
        numbers = (version for version in versions if isinstance(version, int))
        newest[operator.domain] = max(newest.get(operator.domain, 1), *numbers, 1)
    standard = newest[DEFAULT_DOMAIN]
    released = (opset for since, opset in _ML_OPSETS.items() if since <= standard)
    newest["ai.onnx.ml"] = max(newest.get("ai.onnx.ml", 1), *released, 1)
    if NHWC_DOMAIN in newest:
        newest[NHWC_DOMAIN] = standard
    return tuple(Opset(domain, opset) for domain, opset in sorted(newest.items()))
