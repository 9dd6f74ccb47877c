"""The DirectML provider's kernels, which are the rows of one table."""

import re
from functools import partial

from opatlas.model import Implementation, Operator
from opatlas.scanning.cpp import (
    Branch,
    CppArgument,
    CppCall,
    Finding,
    Findings,
    Token,
    Tokens,
    Unresolved,
    found,
    location,
    split,
    texts,
)
from opatlas_sources.onnx.tree.constants import domain_of
from opatlas_sources.onnx.tree.kernels import HAND_MADE

ROW = "row"  # marks a kernel from the table, which needs no entry in a list
ROW_TYPE = "OperatorRegistrationInformation"

_DEVICE = "Dml"
_ENUM = re.compile(r"enum class SupportedTensorDataTypes[^{]*\{([^}]*)\}")
_MEMBER = re.compile(r"(\w+) *= *([^,]*)")
# Matches the types that the registering loop handles. The table may name more.
_REGISTERED = re.compile(r"\n\s*if \(bool\(supportedTypes & SupportedTensorDataTypes::(\w+)")
_BESIDE_TABLE = re.compile(r"::Register(\w+)Kernel\(")


def read_table(path: str, branch: Branch) -> Findings:
    text, tokens = branch.unit.files[path].text, branch.unit.tokens([path])
    rows = [at for at, token in enumerate(tokens) if token.text.startswith("REG_INFO")]
    yield from branch.scan(tokens, rows, partial(_read_row, _flags(text)))
    for name in _BESIDE_TABLE.findall(text):
        yield Finding(path, 1, note=(HAND_MADE, _DEVICE, name))


def _flags(text: str) -> dict[str, list[str]]:
    """Map each readable member of the enum `SupportedTensorDataTypes` to its types."""
    bits = _REGISTERED.findall(text)
    types = {name: re.sub(r"sequence(\w+)", r"seq(\1)", name.lower()) for name in bits}
    flags: dict[str, list[str]] = {}
    for name, value in _MEMBER.findall("".join(_ENUM.findall(text))) if bits else ():
        members = "".join(value.split()).split("|")
        if "<<" in value:
            flags[name] = [types[name]] if name in types else []
        elif "(-1)" in value:
            flags[name] = list(types.values())
        elif flags.keys() >= set(members):
            flags[name] = [kind for member in members for kind in flags[member]]
    return flags


def _read_row(
    flags: dict[str, list[str]], branch: Branch, written: Token, nodes: Tokens
) -> Findings:
    row = CppCall(written, [CppArgument(cell, branch) for cell in split(nodes, ",")])
    # The columns between the factory and the types differ from release to release.
    arrays = [items for cell in row.arguments[5:] if (items := _items(cell))]
    if len(arrays) < 2 or len(arrays[0]) != len(arrays[1]):
        raise Unresolved("a row of DirectML's table does not name its types")
    types = {}
    for name, mask in zip(*arrays[:2], strict=True):
        members = [member.rpartition("::")[2] for member in mask.code.split("|")]
        if flags.keys() >= set(members):
            types[name.text()] = tuple(kind for member in members for kind in flags[member])
    kernel = Implementation(
        _DEVICE,
        symbol=row.argument(3).code,
        versions=(row.argument(1).integer(), None),
        types=dict(sorted(types.items())),
        types_known=len(types) == len(arrays[0]),
        location=location(written),
    )
    operator = Operator(
        row.argument(0).text(), domain_of(row.argument(2)), implementations=(kernel,)
    )
    yield found(written, operator, ROW, "", "")


def _items(cell: CppArgument, depth: int = 0) -> list[CppArgument]:
    """Return the items of the array that a cell names; none if it names no array."""
    is_name = len(cell.nodes) == 1 and cell.nodes[0].text.isidentifier()
    declared = is_name and cell.branch.declaration(cell.nodes[0], ())
    if not declared or declared.kind != "value":
        return []
    cell = cell._replace(nodes=cell.branch.expand(declared.body))
    if texts(cell.nodes) == ["{"]:
        return cell.items()
    return _items(cell, depth + 1) if depth < 10 else []
