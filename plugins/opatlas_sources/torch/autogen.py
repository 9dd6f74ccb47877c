"""The overloads that PyTorch's build derives from an entry's `autogen` list."""

from itertools import count
from string import ascii_lowercase

from msgspec.structs import replace

from opatlas_sources.torch.syntax import FunctionSchema, SchemaArgument

_TENSOR_OPTIONS = ["dtype", "layout", "device", "pin_memory"]


def derived_schema(base: FunctionSchema, name: str) -> str:
    """The schema string of `name`, the `out=` or the functional variant of `base`."""
    is_out = name.partition(".")[2].rpartition("_")[2] == "out"
    arguments, returns = _out_variant(base) if is_out else _functional_variant(base)
    texts = [_text(argument) for argument in arguments if not argument.keyword_only]
    if keywords := [_text(argument) for argument in arguments if argument.keyword_only]:
        texts += ["*", *keywords]
    results = ", ".join(map(_text, returns))
    is_bare = len(returns) == 1 and not returns[0].name
    return f"{name}({', '.join(texts)}) -> {results if is_bare else f'({results})'}"


def _out_variant(base: FunctionSchema) -> tuple[list[SchemaArgument], list[SchemaArgument]]:
    arguments = list(base.arguments)
    is_in_place = base.name.endswith("_") and arguments and arguments[0].mutated
    if is_in_place and (not base.name.endswith("__") or base.name.startswith("__i")):
        out = replace(arguments[0], name="out", keyword_only=True)
        return [_plain(arguments[0]), *arguments[1:], out], list(base.returns)
    if not any(argument.mutated for argument in arguments):
        arguments = [_plain(argument) for argument in _without_tensor_options(arguments)]
    used = {alias for argument in base.arguments for alias in argument.aliases}
    labels = (ascii_lowercase[n] if n < len(ascii_lowercase) else f"a{n}" for n in count())
    free = (label for label in labels if label not in used)
    outs = [
        SchemaArgument(
            f"out{n}" if len(base.returns) > 1 else "out", value.type, (label,), True, True
        )
        for (n, value), label in zip(enumerate(base.returns), free, strict=False)
        if value.holds_tensors
    ]
    if all(value.type == "Tensor" for value in base.returns):
        return arguments + outs, [replace(out, name="") for out in outs]
    return arguments + outs, [value for value in base.returns if not value.holds_tensors]


def _functional_variant(base: FunctionSchema) -> tuple[list[SchemaArgument], list[SchemaArgument]]:
    """Derive arguments and results: the variant returns what `base` writes to its arguments."""
    returned = {alias for value in base.returns for alias in value.aliases}
    written = [
        SchemaArgument(f"{argument.name}_out", argument.type)
        for argument in base.arguments
        if argument.mutated and returned.isdisjoint(argument.aliases)
    ]
    kept = [
        a
        for a in _without_tensor_options(list(base.arguments))
        if not a.keyword_only or not a.mutated
    ]
    return list(map(_plain, kept)), [*map(_plain, base.returns), *written]


def _without_tensor_options(arguments: list[SchemaArgument]) -> list[SchemaArgument]:
    names = [argument.name if argument.keyword_only else "" for argument in arguments]
    start = names.index("dtype") if "dtype" in names else 0
    if names[start : start + len(_TENSOR_OPTIONS)] != _TENSOR_OPTIONS:
        return arguments
    return arguments[:start] + arguments[start + len(_TENSOR_OPTIONS) :]


def _plain(argument: SchemaArgument) -> SchemaArgument:
    return replace(argument, aliases=(), mutated=False)


def _text(argument: SchemaArgument) -> str:
    kind, default = argument.type, argument.default
    if argument.aliases or argument.mutated:
        annotation = "|".join(argument.aliases) + ("!" if argument.mutated else "")
        kind = kind.replace("Tensor", f"Tensor({annotation})", 1)
    if isinstance(default, tuple):
        default = f"[{','.join(default)}]"
    return f"{kind} {argument.name}".rstrip() + (f"={default}" if default else "")
