"""Makes an operator from the evaluated arguments of a `REGISTER_OP` chain."""

import re
from collections.abc import Sequence
from typing import Any

from opatlas.model import Location, Operator
from opatlas_sources.tensorflow import specs
from opatlas_sources.tensorflow.convert import op_operator
from opatlas_sources.tensorflow.messages import message_class
from opatlas_sources.tensorflow.validate import validate

_FLAGS = {
    "SetIsStateful": "is_stateful",
    "SetDoNotOptimize": "is_stateful",
    "SetIsCommutative": "is_commutative",
    "SetIsAggregate": "is_aggregate",
    "SetAllowsUninitializedInput": "allows_uninitialized_input",
    "SetIsDistributedCommunication": "is_distributed_communication",
}
# Apply `Attr` calls first and `Doc` last, because inputs refer to attrs and the doc to both.
_STAGES = {"Attr": 0, "Doc": 2}


def op_from_calls(
    name: str, calls: Sequence[tuple[str, Sequence[str]]], location: Location | None
) -> Operator:
    """Make an operator from a `REGISTER_OP` chain, given as (method, evaluated arguments).

    Methods that do not shape the interface are ignored. A bad spec raises `ValueError`.
    """
    op = message_class("OpDef")(name=name)
    attrs: dict[str, Any] = {}
    for method, arguments in sorted(calls, key=lambda call: _STAGES.get(call[0], 1)):
        try:
            _apply(op, attrs, method, arguments)
        except ValueError as error:
            quoted = ", ".join(f'"{" ".join(text.split())[:80]}"' for text in arguments)
            raise ValueError(f"{method}({quoted}) of {name}: {error}") from None
    validate(op)
    return op_operator(op, location=location)


def _apply(op: Any, attrs: dict[str, Any], method: str, arguments: Sequence[str]) -> None:
    match method, arguments:
        case "Attr", [spec]:
            attr = specs.add_attr(op, spec)
            attrs[attr.name] = attr
        case "Input", [spec]:
            specs.add_argument(op, op.input_arg, spec, attrs)
        case "Output", [spec]:
            specs.add_argument(op, op.output_arg, spec, attrs)
        case "ControlOutput", [name]:
            op.control_output.append(name)
        case "Doc", [text]:
            specs.add_doc(op, text)
        case "Deprecated", [version, explanation]:
            if not re.fullmatch(r"[0-9]{1,9}", version):
                raise ValueError("the version is not a number")
            op.deprecation.version, op.deprecation.explanation = int(version), explanation
        case "Attr" | "Input" | "Output" | "ControlOutput" | "Doc" | "Deprecated", _:
            raise ValueError("wrong number of arguments")
        case _ if method in _FLAGS and list(arguments) != ["false"]:
            setattr(op, _FLAGS[method], True)
