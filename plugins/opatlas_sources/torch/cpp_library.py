"""The `def` and `impl` calls that C++ code makes on a `torch::Library`."""

import re
from functools import partial

from opatlas.model import Implementation, Location, Operator, Schema, replace
from opatlas.scanning.cpp import (
    CONTROL,
    DEFINE_IT,
    Branch,
    CppArgument,
    CppCall,
    DeclarationTable,
    Findings,
    Token,
    Tokens,
    Unresolved,
    ValueScope,
    arguments,
    bound,
    call_chain,
    documentation,
    doubted,
    flatten,
    found,
    location,
    not_constant,
    noted,
    parameter_name,
    quote,
    split,
    texts,
    unresolved,
)
from opatlas_sources.torch.dispatch import implementations
from opatlas_sources.torch.schema import parse_schema
from opatlas_sources.torch.schema_docs import documented

_NAME = re.compile(r"\s*(?:(\w+)::)?(\w+)(?:\.(\w+))?\s*")
_KEY = re.compile(r"(?:\w*::)*?(?:(?:DispatchKey|DeviceType)::(\w+)|k([A-Z]\w+))")
MACRO_LIKE = re.compile(r"[A-Z][A-Z0-9_]+")
_TAGS = re.compile(r"\{|[\w:]*Tag::|std::vector<|(\w+::)*(\w*_tags?|\w*Tags?|tags?)$")
AUTOGRAD = "registered as an autograd kernel"


class Library:
    def __init__(self, namespace: str, key: str) -> None:
        self._namespace, self._key = namespace, key

    def block(
        self, branch: Branch, tokens: Tokens, variable: str, outer: ValueScope | None = None
    ) -> Findings:
        """Read the registrations that a block makes on the library in `variable`."""
        scope = ValueScope(outer, DeclarationTable(tokens))
        words, macros = texts(tokens), branch.unit.macros.history
        hits = [
            index
            for index, word in enumerate(words)
            if word == variable
            or word in CONTROL
            or word in macros
            or ((not index or words[index - 1] in (";", "{", "}")) and MACRO_LIKE.fullmatch(word))
        ]
        return branch.scan(tokens, hits, partial(self._statement, variable, scope))

    def _statement(
        self, variable: str, scope: ValueScope, branch: Branch, _: Token, nodes: Tokens
    ) -> Findings:
        words = [*texts(nodes), "", ""]
        if words[0] in CONTROL:
            if _may_register(branch, flatten(nodes), variable):
                why = f"it stands in `{words[0]}`, which is only decided when the library loads"
                yield unresolved(nodes[0], why, "Register it outside, or under `#if`.")
            return
        at = 0
        while at < len(nodes):
            node, end = nodes[at], at + 1
            if (
                words[at : at + 2] in ([variable, "."], [variable, "->"])
                and words[at + 2] != "class_"
            ):
                calls, end = call_chain(nodes, at + 2, branch, scope)
                yield from self.calls(node, calls)
            elif node.text == variable and words[at + 1] != ".":
                yield unresolved(node, f"`{variable}` is used under another name")
            elif node.text == "{":
                yield from self.block(branch, node.inner, variable, scope)
            elif node.text == "(" and at and variable in texts(flatten(node.inner)):
                yield from self._helper(branch, nodes[at - 1], node, variable)
            elif words[at - 1] in ("", ";") and _is_unknown_macro(node, words[at + 1]):
                yield unresolved(node, f"the macro `{node.text}` is not in the tree", DEFINE_IT)
            at = end

    def _helper(self, branch: Branch, name: Token, given: Token, variable: str) -> Findings:
        """Read the registrations in a function to which the library is passed."""
        passed = [texts(argument) for argument in arguments(given)]
        function = branch.declaration(name, ()) if [variable] in passed else None
        parameters = split(branch.expand(function.parameters), ",") if function else []
        if not function or function.kind != "function" or len(parameters) != len(passed):
            why = f"{quote([name, given])} may register operators, and is not in this file"
            yield unresolved(name, why, "Define it in this file or in a header that it includes.")
            return
        names = [parameter_name(parameter)[0] for parameter in parameters]
        unknown = ValueScope(variables=dict.fromkeys(names, not_constant([name, given])))
        yield from self.block(branch, function.body, names[passed.index([variable])], unknown)

    def uses(self, branch: Branch, tokens: Tokens, variable: str) -> Findings:
        """Like `block`, but read only the statements that mention the variable."""
        hits = [index for index, token in enumerate(tokens) if token.text == variable]
        return branch.scan(tokens, hits, partial(self._statement, variable, ValueScope()))

    def calls(self, start: Token, calls: list[CppCall]) -> Findings:
        for position, call in enumerate(calls):
            try:
                if call.name.text == "impl":
                    yield noted(call.name, "reached")
                    yield from self._impl(call)
                elif call.name.text == "fallback":
                    yield from self._fallback(call)
                elif call.name.text in ("def", "op", "RegisterOperators"):
                    yield from self._def(call, "" if position else documentation(start.gap))
            except Unresolved as error:
                yield unresolved(call.name, error)

    def _def(self, call: CppCall, doc: str) -> Findings:
        text = (call.argument(0).passed_to("schema") or call.arguments)[0].text()
        name = text.partition("(")[0]
        operator = self._parsed(text) if name != text else self._inferred(name)
        tags = re.findall(r"Tag::(\w+)", " ".join(map(_words, call.arguments[1:])))
        schema = documented(operator.schemas[0], doc)
        is_docstring = any(item.description for item in (*schema.inputs, *schema.outputs))
        schema = replace(
            schema,
            doc_syntax="rst" if is_docstring else "markdown",
            location=location(call.name),
            tags=tuple(tags),
        )
        operator = replace(operator, schemas=(schema,))
        if name == text:
            yield bound(call.name, operator, _dispatched(call.argument(1), "")[0].function())
        else:
            yield found(call.name, operator)
        for function in call.arguments[1:2]:
            is_namesake = function.code.rpartition("::")[2] == operator.name
            if is_namesake or not _TAGS.match(_words(function)):
                yield from self._kernel(call, name, function, "")

    def _parsed(self, text: str) -> Operator:
        try:
            return parse_schema(text, self._namespace)
        except ValueError as error:
            why = f"its schema is not valid: {str(error).rstrip('.')}"
            raise Unresolved(why, "Correct it.") from None

    def _inferred(self, text: str) -> Operator:
        """Given a name alone, PyTorch takes the schema from the function's C++ type."""
        domain, name, overload = self._name(text)
        schema = Schema(overload=overload, signature=f"{domain}::{name}(...)".removeprefix("::"))
        return Operator(name, domain, schemas=(schema,))

    def _name(self, text: str) -> tuple[str, str, str]:
        if not (named := _NAME.fullmatch(text)):
            raise Unresolved(f"`{text[:60]}` is not the name of an operator", "Correct it.")
        return named[1] or self._namespace, named[2], named[3] or ""

    def _impl(self, call: CppCall) -> Findings:
        key = dispatch_key(call.argument(1)) if len(call.arguments) > 2 else self._key
        if _kernels(key):  # skip keys that name no device, such as Meta
            function = call.argument(max(1, len(call.arguments) - 1))
            yield from self._kernel(call, call.argument(0).text(), function, key)

    def _fallback(self, call: CppCall) -> Findings:
        """A backend's fallback is called for every operator that has no kernel of its own."""
        devices = tuple(kernel.device for kernel in implementations(self._key) if kernel.device)
        if devices and "makeFallthrough" not in call.argument(0).code:
            why = f"a fallback serves the operators that have no kernel for {self._key}"
            yield doubted(noted(call.name), why, "", devices)

    def _kernel(self, call: CppCall, text: str, function: CppArgument, key: str) -> Findings:
        domain, name, overload = self._name(text)
        function, key = _dispatched(function, key)
        if "RegisterOperators::options" in (code := function.code):
            raise not_constant(function.nodes)
        binding = function.function()
        symbol = "" if binding.inline else code.removeprefix("&")
        kernels = _kernels(key, overload, symbol, location(call.name))
        if kernels and "makeFallthrough" not in code:
            part = Operator(name, domain, implementations=kernels)
            yield bound(call.name, part, binding) if binding.inline else found(call.name, part)


def _kernels(
    key: str, overload: str = "", symbol: str = "", place: Location | None = None
) -> tuple[Implementation, ...]:
    """Make the kernels for a dispatch key. With no key, the scanner infers the devices later."""
    backend = key.removeprefix("Autograd")
    traits = (AUTOGRAD,) if backend != key else ()
    if backend in ("", "CatchAll"):
        return (Implementation(symbol=symbol, overload=overload, location=place, traits=traits),)
    kernels = implementations(backend, overload, symbol, place)
    return tuple(replace(kernel, traits=kernel.traits + traits) for kernel in kernels)


def _dispatched(function: CppArgument, key: str) -> tuple[CppArgument, str]:
    given = function.passed_to("dispatch")
    return (given[1], dispatch_key(given[0])) if len(given) == 2 else (function, key)


def _words(argument: CppArgument) -> str:
    return "".join(texts(flatten(argument.nodes))).replace(",", " ")


def dispatch_key(argument: CppArgument) -> str:
    if not (key := _KEY.fullmatch(argument.code)):
        raise not_constant(argument.nodes)
    if key[2] and key[2] != "Meta" and not implementations(key[2]):  # the project's own constant
        raise not_constant(argument.nodes)
    return key[1] or key[2]


def _may_register(branch: Branch, tokens: Tokens, variable: str) -> bool:
    bodies = (macro.body for token in tokens if (macro := branch.macro(token)))
    code = " ".join(word for part in (tokens, *bodies) for word in texts(part))
    return bool(re.search(rf"\b{variable}\b(?! \. (fallback|class_))", code))


def _is_unknown_macro(node: Token, following: str) -> bool:
    checks = ("TORCH_CHECK", "TORCH_WARN", "TORCH_INTERNAL_ASSERT", "STD_TORCH", "C10_", "LOG")
    return (
        bool(MACRO_LIKE.fullmatch(node.text))
        and following in ("(", ";", "")
        and not node.text.startswith(checks)
    )
