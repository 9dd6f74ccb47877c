"""What differs between two schemas: two versions of an operator, or one version in two releases."""

from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal, InvalidOperation

from opatlas.catalog.diff.change import Change, Kind, Value, other_fields
from opatlas.model import Attribute, Parameter, Schema, replace

Argument = Parameter | Attribute

_SCHEMA_FIELDS = frozenset(
    {"location", "doc_base", "doc_syntax", "borrowed", "version", "overload", "builds"}
    | {"inputs", "outputs", "attributes", "type_constraints", "signature"}
    | {"doc", "deprecated", "stateful", "facts", "expansions", "definition"}
)
_ARGUMENT_FIELDS = frozenset(
    {"name", "type", "description", "default", "optional", "required", "variadic"}
    | {"allowed", "minimum", "min_length", "traits"}
)
_ARITY = {"": "a single value", "uniform": "a list of one type", "mixed": "a list of mixed types"}
_NARROWING_TRAITS = {"keyword-only", "positional-only", "mutated", "reference"}


def compare_schemas(old: Schema, new: Schema) -> list[Change]:
    """List changes of structure, then of prose. Ignore moved code and reflowed paragraphs."""
    if replace(old, location=new.location, doc_base=new.doc_base) == new:
        return []
    comparison = _Comparison(old, new)
    changes = [*comparison.arguments(), *comparison.constraints(), *comparison.properties()]
    if not changes and old.signature != new.signature:
        changes += _now("The signature", (), old.signature or None, new.signature or None)
    return changes + list(comparison.prose())


def _is_reworded(old: str, new: str) -> bool:
    return old != new and old.split() != new.split()


def _change(wording: str, *values: Value, breaking: bool = False, kind: Kind = "changed") -> Change:
    return Change(kind, "interface", wording, values, breaking)


def _shown(value: object) -> Value:
    return tuple(map(str, value)) if isinstance(value, tuple) else str(value) or '""'


def _now(
    subject: str, names: tuple[str, ...], old: object, new: object, *, breaking: bool = False
) -> Iterator[Change]:
    if old == new:
        return
    if old is None:
        yield _change(f"{subject} is now {{}}.", *names, _shown(new), breaking=breaking)
    elif new is None:
        wording = f"{subject} was {{}}, and is no longer given."
        yield _change(wording, *names, _shown(old), breaking=breaking)
    else:
        wording = f"{subject} changed from {{}} to {{}}."
        yield _change(wording, *names, _shown(old), _shown(new), breaking=breaking)


def _without(items: Iterable[str], others: Iterable[str]) -> tuple[str, ...]:
    excluded = set(others)
    return tuple(item for item in items if item not in excluded)


def _allowed(subject: str, name: str, old: Sequence[str], new: Sequence[str]) -> Iterator[Change]:
    """Compare two lists of allowed values or types. An empty list allows anything."""
    if old and new:
        if lost := _without(old, new):
            wording = f"{subject} no longer allows {{}}."
            yield _change(wording, name, lost, breaking=True, kind="removed")
        if gained := _without(new, old):
            yield _change(f"{subject} also allows {{}}.", name, gained, kind="added")
    elif new:
        yield _change(f"{subject} now allows only {{}}.", name, tuple(new), breaking=True)
    elif old:
        yield _change(f"{subject} is no longer limited to {{}}.", name, tuple(old))


def _same_number(old: str, new: str | None) -> bool:
    """Whether two texts spell one number, as 1e-05 and 0.00001 do."""
    try:
        return Decimal(old) == Decimal(new or "")
    except InvalidOperation:
        return False


def _is_required(argument: Argument) -> bool:
    if isinstance(argument, Attribute):
        return argument.required and not argument.inferred_from
    may_be_empty = argument.variadic and argument.min_length == 0
    return not (argument.optional or may_be_empty) and argument.default is None


def _named(arguments: Sequence[Argument]) -> dict[str, Argument]:
    """Key arguments by name, or by position where the name is missing or repeated."""
    named: dict[str, Argument] = {}
    for position, argument in enumerate(arguments, 1):
        usable = argument.name and argument.name not in named
        named[argument.name if usable else f"#{position}"] = argument
    return named


class _Comparison:
    def __init__(self, old: Schema, new: Schema) -> None:
        self.old, self.new = old, new
        self.old_types = {item.name: item.types for item in old.type_constraints}
        self.new_types = {item.name: item.types for item in new.type_constraints}
        self.redescribed: list[str] = []

    def arguments(self) -> Iterator[Change]:
        old_inputs, new_inputs = _named(self.old.inputs), _named(self.new.inputs)
        old_attributes, new_attributes = _named(self.old.attributes), _named(self.new.attributes)
        to_input = set(_without(old_attributes, new_attributes))
        to_input.intersection_update(_without(new_inputs, old_inputs))
        to_attribute = set(_without(old_inputs, new_inputs))
        to_attribute.intersection_update(_without(new_attributes, old_attributes))
        for name in sorted(to_input):
            need = "a required" if _is_required(new_inputs[name]) else "an optional"
            yield _change(f"Attribute {{}} became {need} input.", name, breaking=True)
        for name in sorted(to_attribute):
            yield _change("Input {} became an attribute.", name, breaking=True)
        moved = to_input | to_attribute
        yield from self._list("Input", old_inputs, new_inputs, moved)
        yield from self._list("Attribute", old_attributes, new_attributes, moved)
        yield from self._list("Output", _named(self.old.outputs), _named(self.new.outputs), set())

    def _list(
        self, role: str, old: dict[str, Argument], new: dict[str, Argument], moved: set[str]
    ) -> Iterator[Change]:
        positional = role != "Attribute"
        old_positions = {name: position for position, name in enumerate(old, 1)}
        earlier_names = {name: name for name in new if name in old}
        for was, name in zip(old, new, strict=False) if positional else ():
            if was not in new and name not in old and not {was, name} & moved:
                earlier_names[name] = was
        for name in _without(old, [*earlier_names.values(), *moved]):
            yield _change(f"{role} {{}} was removed.", name, breaking=True, kind="removed")
        for position, (name, argument) in enumerate(new.items(), 1):
            if name in earlier_names:
                was = earlier_names[name]
                if was != name:  # a new name breaks code, but not a graph with opsets
                    by_name = not isinstance(self.new.version, int) and bool(old[was].name)
                    yield _change(f"{role} {{}} is now named {{}}.", was, name, breaking=by_name)
                by_position = positional and "keyword-only" not in old[was].traits
                if by_position and old_positions[was] != position:
                    wording = f"{role} {{}} moved from position {old_positions[was]} to {position}."
                    yield _change(wording, name, breaking=True)
                if old[was] != argument:
                    yield from self._argument(role, name, old[was], argument)
            elif name not in moved:
                yield _added(role, name, argument)

    def _argument(self, role: str, name: str, old: Argument, new: Argument) -> Iterator[Change]:
        subject, of = f"{role} {{}}", f"of {role.lower()} {{}}"
        if _is_reworded(old.description, new.description):
            self.redescribed.append(name)
        if old.type != new.type:
            yield from self._retyped(role, name, old.type, new.type)
        had_default = old.default is not None and not _same_number(old.default, new.default)
        yield from _now(
            f"The default {of}", (name,), old.default, new.default, breaking=had_default
        )
        if isinstance(old, Attribute) and isinstance(new, Attribute):
            needs, minimums = (old.required, new.required), (old.minimum, new.minimum)
            yield from _allowed(subject, name, old.allowed, new.allowed)
        else:
            assert isinstance(old, Parameter) and isinstance(new, Parameter)
            needs, minimums = (not old.optional, not new.optional), (old.min_length, new.min_length)
            if old.variadic != new.variadic:
                wording = f"{subject} is now {_ARITY[new.variadic]}, not {_ARITY[old.variadic]}."
                widened = (old.variadic, new.variadic) == ("uniform", "mixed")
                yield _change(wording, name, breaking=not widened)
        if needs[0] != needs[1]:
            wording = f"{subject} is now {'required' if needs[1] else 'optional'}."
            yield _change(wording, name, breaking=needs[1] and _is_required(new))
        before, after = minimums
        floor = 0 if before is None and isinstance(old, Parameter) else before
        raised = after is not None and (floor is None or after > floor)
        yield from _now(f"The minimum {of}", (name,), before, after, breaking=raised)
        if lost := _without(old.traits, new.traits):
            yield _change(f"{subject} is no longer marked {{}}.", name, lost)
        if gained := _without(new.traits, old.traits):
            narrowed = not _NARROWING_TRAITS.isdisjoint(gained)
            yield _change(f"{subject} is now marked {{}}.", name, gained, breaking=narrowed)
        for field in other_fields(old, new, _ARGUMENT_FIELDS):
            values = getattr(old, field) or None, getattr(new, field) or None
            yield from _now(f"The {{}} {of}", (field, name), *values)

    def _retyped(self, role: str, name: str, old: str, new: str) -> Iterator[Change]:
        """Another type parameter may allow the very same types, so compare the allowed types."""
        is_parameter = bool(old and new) and (old in self.old_types or new in self.new_types)
        subject = f"The type of {role.lower()} {{}}"
        breaking = bool(old and new) and not is_parameter
        yield from _now(subject, (name,), old or None, new or None, breaking=breaking)
        if is_parameter:
            before, after = self.old_types.get(old, (old,)), self.new_types.get(new, (new,))
            yield from _allowed(f"{role} {{}}", name, before, after)

    def constraints(self) -> Iterator[Change]:
        for name in _without(self.old_types, self.new_types):
            yield _change("Type parameter {} was removed.", name, kind="removed")
        before = {item.name: item for item in self.old.type_constraints}
        for item in self.new.type_constraints:
            if item.name not in self.old_types:
                allows = item.types or (item.limit or "any type",)
                yield _change("New type parameter {}: {}.", item.name, allows, kind="added")
                continue
            yield from _allowed("Type {}", item.name, self.old_types[item.name], item.types)
            if (limit := before[item.name].limit) != item.limit:
                limits = limit or "unstated", item.limit or "unstated"
                yield _change("The limit on type {} changed from {} to {}.", item.name, *limits)
            if _is_reworded(before[item.name].description, item.description):
                self.redescribed.append(item.name)

    def properties(self) -> Iterator[Change]:
        old, new = self.old, self.new
        for flag in ("deprecated", "stateful"):
            if getattr(old, flag) != getattr(new, flag):
                yield _change(f"It is {'now' if getattr(new, flag) else 'no longer'} {flag}.")
        for label in old.facts | new.facts:
            values = old.facts.get(label) or None, new.facts.get(label) or None
            yield from _now("{}", (label,), *values)
        if bool(old.expansions) != bool(new.expansions):
            now = "now" if new.expansions else "no longer"
            yield _change(f"It is {now} defined as a function of other operators.")
        elif old.version == new.version and old.expansions != new.expansions:
            yield _change("Its definition as a function of other operators changed.")
        for field in other_fields(old, new, _SCHEMA_FIELDS):
            pair = getattr(old, field), getattr(new, field)
            if all(map(_is_plain, pair)):
                yield from _now("Its {}", (field,), *(None if v in ("", ()) else v for v in pair))
            else:
                yield _change("Its {} changed.", field)

    def prose(self) -> Iterator[Change]:
        changes = []
        if _is_reworded(self.old.doc, self.new.doc):
            if not self.old.doc.strip():
                changes.append(_change("It now has a description.", kind="added"))
            elif not self.new.doc.strip():
                changes.append(_change("The description was removed.", kind="removed"))
            else:
                changes.append(_change("The description changed."))
        if names := tuple(dict.fromkeys(self.redescribed)):
            changes.append(_change("The description of {} changed.", names))
        return (replace(change, area="documentation") for change in changes)


def _is_plain(value: object) -> bool:
    items = value if isinstance(value, tuple) else (value,)
    return all(item is None or isinstance(item, str | int) for item in items)


def _added(role: str, name: str, argument: Argument) -> Change:
    required = _is_required(argument)
    need = "required " if required else "optional "
    if (role == "Output" and required) or (
        isinstance(argument, Attribute) and argument.inferred_from
    ):
        need = ""
    change = _change(f"New {need}{role.lower()} {{}}.", name, breaking=required, kind="added")
    if argument.default is None:
        return change
    wording = f"{change.wording[:-1]}, by default {{}}."
    return replace(change, wording=wording, values=(name, _shown(argument.default)))
