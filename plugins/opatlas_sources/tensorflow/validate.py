"""What an OpDef must satisfy for its page to be true."""

from collections import Counter
from typing import Any

from opatlas_sources.tensorflow.values import has_type


def validate(op: Any) -> None:
    """Raise `ValueError` with the cause."""
    if not op.name:
        raise ValueError("an operator has no name")
    for role, members in (("input", op.input_arg), ("output", op.output_arg), ("attr", op.attr)):
        for name, count in Counter(member.name for member in members).items():
            if not name:
                raise ValueError(f"an {role} of {op.name} has no name")
            if count > 1:
                raise ValueError(f"{op.name} has more than one {role} named `{name}`")
    for attr in op.attr:
        if not attr.type:
            raise ValueError(f"the attr `{attr.name}` of {op.name} has no type")
        if attr.HasField("default_value") and not has_type(attr.default_value, attr.type):
            raise ValueError(f"the default of `{attr.name}` of {op.name} is no {attr.type}")
    kinds = {attr.name: attr.type for attr in op.attr}
    for arg in (*op.input_arg, *op.output_arg):
        if bool(arg.type) + bool(arg.type_attr) + bool(arg.type_list_attr) != 1:
            raise ValueError(
                f"`{arg.name}` of {op.name} needs exactly one of type, type_attr and type_list_attr"
            )
        if arg.number_attr and arg.type_list_attr:
            raise ValueError(f"`{arg.name}` of {op.name} has both a length and a list of types")
        uses = (arg.type_attr, "type"), (arg.type_list_attr, "list(type)"), (arg.number_attr, "int")
        for name, kind in uses:
            if name and kinds.get(name) != kind:
                raise ValueError(
                    f"`{arg.name}` of {op.name} refers to `{name}`, which is no attr of type {kind}"
                )
