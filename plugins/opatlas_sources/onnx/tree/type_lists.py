"""Works out lists of types: C++ type lists, vectors of `MLDataType`, and those of schemas.

A list that another file defines comes out as a reference, which `TypeLists` looks up later.
"""

import re
from collections.abc import Iterable, Mapping, Sequence

from opatlas.model import canonical_types
from opatlas.scanning.cpp import (
    Branch,
    CppArgument,
    Declaration,
    Finding,
    Token,
    Tokens,
    Unresolved,
    arguments,
    nest_templates,
    not_constant,
    spell,
    split,
    texts,
)
from opatlas_sources.onnx.tree.standard_types import standard_list

TYPES = "types"  # starts a note with a list's name and then its types
# These macros name a list, which has all its default types in an ordinary build.
CONTROLLED_LISTS = [
    f"ORT_OP_KERNEL_ARG_{kind}_TYPE_LIST{opsets}"
    for kind in ("ENABLED", "DEFAULT")
    for opsets in ("", "_ALL_OPSETS")
]

_REFERENCE = "@"  # `@name` refers to a list that another file defines
_WITHOUT = "\\"  # `@name\type` refers to that list without the type
_ELEMENT = re.compile(
    r"(float|double)(?:_t)?|(bool|string|BFloat16)|ML(Float16)|(u?int\d+)_t|(U?Int\d|Float\dE\dM\d[A-Z]*)(?:x\d)?"
)
_MAKER = re.compile(
    r"Get(Optional)?(Sequence|Sparse)?(Tensor)?Type(sFromTypeList)?"
    r"|BuildKernelDef(Sparse)?Constraints(FromTypeList)?"
)
_CONTAINERS = {
    "Sparse": "sparse_tensor",
    "Sequence": "seq",
    "Optional": "optional",
}  # inner to outer
_UNIONS = ("TypeList", "mp_list", "mp_push_back", "mp_push_front", "mp_append", "mp_unique")
_UNIONS_OF_SETS = ("TypeSetUnion", "mp_set_union", "mp_set_push_back")
_DEPTH = 40

Variables = Mapping[str, list[str]]


def types_in(argument: CppArgument) -> list[str]:
    return _Reader(argument.branch).value(argument.nodes, {})


def types_of(declared: Declaration, branch: Branch) -> list[str]:
    """Return the list of types that a function without parameters returns."""
    return _Reader(branch).result(declared.body, {})


def control_name(given: Iterable[Tokens]) -> str:
    """The name of an `op_kernel_type_control` list: its provider, operator and argument."""
    return " ".join(spell(part) for part in given if texts(part[-1:]) != ["kAllOpSets"])


class _Reader:
    def __init__(self, branch: Branch) -> None:
        self._branch = branch
        self._depth = 0

    def value(self, nodes: Tokens, variables: Variables) -> list[str]:
        self._branch.budget.spend(len(nodes))
        if not nodes or self._depth > _DEPTH:
            raise not_constant(nodes)
        self._depth += 1
        types = self._value(nest_templates(nodes), variables)
        self._depth -= 1
        return list(dict.fromkeys(types))

    def _value(self, nodes: Tokens, variables: Variables) -> list[str]:
        match words := texts(nodes):
            case ["{"]:
                return self._all(self._branch.expand(nodes[0].inner), variables)
            case ["("]:
                return self._all(nodes[0].inner, variables)
            case ["[", "(", "{", "("] | ["[", "{", "("]:
                return self.result(nodes[-2].inner, variables)
            case [word] if word.startswith('"') or word in variables:
                return variables.get(word, [word.strip('"').replace(" ", "")])
        group = nodes[-1] if words[-1] in ("(", "{") else None
        end = len(nodes) - bool(group)
        template = nodes[end - 1].inner if words[end - 1] == "<" else ()
        *qualifiers, name = nodes[: end - bool(template)]
        if not all(word == "::" or word.isidentifier() for word in texts(qualifiers)):
            raise not_constant(nodes)
        if (types := self._known(name.text, template, group, variables)) is not None:
            return types
        if template or (group and group.inner):
            raise not_constant(nodes)
        owner = tuple(texts(qualifiers[-2:-1]))
        if owner == ("OpSchema",) and (standard := standard_list(name.text)):
            return standard
        # Providers' headers hold only wrappers of `DataTypeImpl`, so look its lists up later.
        declared = owner != ("DataTypeImpl",) and self._declaration(name, qualifiers)
        if not declared and group:
            return [_REFERENCE + name.text]
        if declared and declared.kind == "function":
            return self.result(declared.body, {})
        if declared and declared.kind == "value":
            return self.value(self._branch.expand(declared.body), {})
        raise not_constant(nodes)

    def _declaration(self, name: Token, qualifiers: Tokens) -> Declaration | None:
        owner = qualifiers[-2:-1]
        declared = self._branch.declaration(name, tuple(texts(owner)))
        if not declared and owner and (holder := self._branch.declaration(owner[0], ())):
            return self._branch.choose(holder.members.declared.get(name.text, ()))
        return declared

    def _known(
        self, name: str, template: Tokens, group: Token | None, variables: Variables
    ) -> list[str] | None:
        """Evaluate a type or template from C++, Boost or the runtime; `None` if it is unknown."""
        if not group and (element := _ELEMENT.fullmatch(name)):
            return [element[element.lastindex or 0].lower()]
        if name == "int":
            return ["int32"]
        if name in (*_UNIONS, *_UNIONS_OF_SETS):
            return self._all(template, variables)
        if name in ("mp_remove", "mp_set_difference") and (parts := split(template, ",")):
            rest = [kind for part in parts[1:] for kind in self.value(part, variables)]
            return _without(self.value(parts[0], variables), _concrete(rest, template))
        if group and name in CONTROLLED_LISTS:
            return [_REFERENCE + control_name(arguments(group))]
        if group and name in ("vector", "InlinedVector", "initializer_list"):
            return self.value([group], variables)
        if name in ("vector", "map"):
            inner = ",".join(self._single(part, variables) for part in split(template, ","))
            return [f"{name.replace('vector', 'seq')}({inner})"]
        if not _MAKER.fullmatch(name):
            return None
        if name == "GetOptionalType":
            holder, *template = template
            name = f"{name}Sequence" if holder.text == "TensorSeq" else name
        types = self._all(template, variables)
        for word, container in _CONTAINERS.items():
            if word in name:
                types = [f"{container}({kind})" for kind in _concrete(types, template)]
        return types

    def _single(self, nodes: Tokens, variables: Variables) -> str:
        if len(types := self.value(nodes, variables)) != 1:
            raise not_constant(nodes)
        return types[0]

    def _all(self, nodes: Tokens, variables: Variables) -> list[str]:
        parts = filter(None, split(nest_templates(nodes), ","))
        return [kind for part in parts for kind in self.value(part, variables)]

    def result(self, body: Tokens, outer: Variables) -> list[str]:
        """Follows a body that declares lists, appends to them, and returns one."""
        variables = dict(outer)
        for nodes in split(nest_templates(self._branch.expand(body)), ";"):
            match words := texts(nodes):
                case ["return", *_]:
                    return self.value(nodes[1:], variables)
                case [name, ".", "push_back" | "emplace_back" | "insert", "("] if name in variables:
                    variables[name] = variables[name] + self.value(_appended(nodes[3]), variables)
                case [first, *_] if first in ("if", "for", "while", "switch", "{", *variables):
                    raise not_constant(nodes)
                case [_, _, *_] if "=" in words:
                    sign = words.index("=")
                    variables[words[sign - 1]] = self.value(nodes[sign + 1 :], variables)
                case [*_, "<", name, "{"]:
                    variables[name] = self.value(nodes[-1:], variables)
                case [*_, "<", name]:
                    variables[name] = []
                case _:
                    raise not_constant(nodes)
        raise not_constant(body[:1])


def _concrete(types: list[str], nodes: Tokens) -> list[str]:
    if any(kind.startswith(_REFERENCE) for kind in types):
        raise not_constant(nodes)
    return types


def _without(types: list[str], removed: list[str]) -> list[str]:
    kept = (kind for kind in types if kind not in removed)
    return [_WITHOUT.join([k, *removed]) if k.startswith(_REFERENCE) else k for k in kept]


def _appended(group: Token) -> Tokens:
    """What `push_back(x)`, `insert(at, {x})` or `insert(at, x.begin(), x.end())` adds."""
    match arguments(group):
        case [added] | [_, added]:
            return added
        case [_, start, end] if spell(start).replace("begin()", "end()") == spell(end):
            return start[:-3]
    raise not_constant([group])


class TypeLists:
    """The lists that the files of a tree define for each other."""

    def __init__(self, notes: Iterable[Finding]) -> None:
        self._lists: dict[str, set[tuple[str, ...]]] = {}
        self._resolved: dict[tuple[str, ...], tuple[str, ...]] = {}
        for note in notes:
            self._lists.setdefault(note.note[1], set()).add(note.note[2:])

    def resolve(self, types: tuple[str, ...], depth: int = 0) -> tuple[str, ...]:
        """Replace references to other lists by their types, and use the canonical type names."""
        if types not in self._resolved:
            self._resolved[types] = canonical_types(self._follow(types, depth))
        return self._resolved[types]

    def _follow(self, types: Sequence[str], depth: int) -> Iterable[str]:
        for kind in types:
            name, *removed = kind.removeprefix(_REFERENCE).split(_WITHOUT)
            if not kind.startswith(_REFERENCE):
                yield kind
            elif depth > _DEPTH:
                raise Unresolved(f"the list `{name}` is defined by itself")
            elif len(lists := self._lists.get(name, ())) != 1:
                fault = "has several definitions" if lists else "is not defined in what was read"
                raise Unresolved(f"the list `{name}` {fault}")
            else:
                listed = self.resolve(next(iter(lists)), depth + 1)
                yield from set(listed) - set(canonical_types(removed))
