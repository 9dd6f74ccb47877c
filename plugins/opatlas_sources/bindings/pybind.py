"""The functions of pybind11 and nanobind modules."""

import inspect
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from opatlas.model import Implementation, Operator, Schema, replace
from opatlas.scanning.cpp import (
    Binding,
    Branch,
    CppArgument,
    CppCall,
    DeclarationTable,
    Dialect,
    Finding,
    Findings,
    Registration,
    Token,
    Tokens,
    Unresolved,
    ValueScope,
    bound,
    call_chain,
    documentation,
    is_string,
    location,
    noted,
    overlooked,
    parameter_name,
    spell,
    texts,
    unresolved,
    written_calls,
)
from opatlas_sources.bindings.extensions import extension_names

_MODULES = ("PYBIND11_MODULE", "PYBIND11_EMBEDDED_MODULE", "NB_MODULE")
_MODULE_TYPE = re.compile(
    r"(?:(?:py|pybind11|pybind|nb|nanobind)::module_?|module_)\b"
    r"|(?:PyObject\s*\*|::handle|::object)\s*&?\s*(?:m|mod|module)\b"
)
# Matches the assignment of a module to another variable, directly or through a cast.
_ALIAS = re.compile(
    r"(\w+) = (?:|\w+ :: reinterpret_\w+ < [\w :]*module_? > \( |\w+ :: (?:handle|module_?) \( )$"
)
_ON_MODULE = re.compile(r"(m|mod|module)(\.|->)def")
_HELPER = "@"  # `@f` is a temporary domain for the module that is passed to the function `f`
_UNNAMED = re.compile(r"<(.*)>")  # `<file>` is a temporary domain for a module that the build names
_CLASS = re.compile(r'\bclass_ <[^;]{1,400}?> (?:\w+ )?\( [^,;]{1,200}, "(\w+)"')
_CLASS_TOKENS = 80  # how many tokens after `class_` are searched for the class's name
_NAMED = 10  # how many bound classes the note names
_CONSTANTS = {
    "True": "true",
    "False": "false",
    "None": r"(\w+::)*(none\(\)|nullopt|nullptr|optional<.*>(\(\)|\{\}))|NULL",
    "[]": r"(\w+::)*(vector<.*>|list)(\(\)|\{\})",
}


class Pybind(Dialect):
    name = "pybind11"
    words = frozenset(_MODULES)
    methods = frozenset(("def",))
    shapes = (
        re.compile(
            r"void\s++(?>\w++::)*+(\w++)\s*+\((?=[^()]*+\)\s*+\{)[^()]*?"
            rf"\b(?:{_MODULE_TYPE.pattern})"
        ),
        re.compile(  # a function that makes a submodule and returns it
            r"::module_?\s++(\w++)\s*+\((?=[^()]*+\)\s*+\{)[^()]*?::module_?\b"
        ),
    )
    harmless = re.compile(r"(PYBIND11|NB)_(MAKE_OPAQUE|DECLARE_HOLDER_TYPE|NUMPY_DTYPE)")
    is_binding = True

    def read(self, registration: Registration) -> Findings:
        call = registration.call
        if registration.following.text != "{":
            return
        if call.name.text in _MODULES:
            name = call.argument(0).code
            is_macro = re.fullmatch(r"[A-Z]+(_[A-Z0-9]+)+", name)
            domain = f"<{call.name.region.path}>" if is_macro else name
            modules = {call.argument(1).name(): domain}
            yield noted(call.name, "module", domain)
        else:
            given = (each.nodes for each in call.arguments if _MODULE_TYPE.search(each.code))
            modules = {parameter_name(nodes)[0]: _HELPER + call.name.text for nodes in given}
        yield from _block(registration.branch, registration.following.inner, modules, None)

    def wants(self, words: set[str], text: str) -> bool:
        return "class_" in words or _binds(words, text)

    def survey(self, path: str, branch: Branch) -> Findings:
        file = branch.unit.files[path]
        if _binds(file.words, file.text):
            yield from written_calls(path, branch, _ON_MODULE)
        # This also matches PyTorch's `torch::class_`, which has the same form.
        tokens = branch.unit.tokens([path]) if "class_" in file.words else []
        for at, token in enumerate(tokens):
            if token.text == "class_" and (
                named := _CLASS.match(" ".join(texts(tokens[at : at + _CLASS_TOKENS])))
            ):
                yield noted(token, "class", named[1])

    def finish(self, findings: list[Finding], root: Path) -> Iterator[Finding]:
        yield from overlooked(findings, "Bind it in a function `void f(py::module_& m)`.")
        handed = {f.note[1]: f.note[2] for f in findings if f.note[:1] == ("handed",)}
        modules = {f.note[1] for f in findings if f.note[:1] == ("module",)}
        fallback = modules.pop() if len(modules) == 1 else ""
        functions = []
        for finding in findings:
            if part := finding.operator:
                domain, seen = part.domain, set()
                while domain.startswith(_HELPER):
                    helper, dot, rest = domain.removeprefix(_HELPER).partition(".")
                    outer = fallback if helper in seen else handed.get(helper, fallback)
                    domain = outer + dot + rest
                    seen.add(helper)
                functions.append((finding, replace(part, domain=domain)))
            elif finding.problem:
                yield replace(finding, hides=False)  # an unread binding hides no other's kernel
        yield from _with_module_names(functions, root)
        classes = [finding for finding in findings if finding.note[:1] == ("class",)]
        for first in classes[:1]:
            names = list(dict.fromkeys(finding.note[1] for finding in classes))
            listed = ", ".join(names[:_NAMED]) + (" and more" if len(names) > _NAMED else "")
            why = f"bound classes and their methods are not listed, from here on: {listed}"
            remedy = "Describe any that is an operator in a manifest."
            yield Finding(first.path, first.line, None, why, remedy, hides=False, quiet=True)


def _binds(words: set[str], text: str) -> bool:
    """Whether a file calls pybind11's `def`, and not the `def` of a PyTorch library."""
    is_bound = "def" in words and not words.isdisjoint(("py", "pybind11", "nb", "nanobind"))
    return is_bound and not re.search("LIBRARY|Library", text)


def _with_module_names(functions: list[tuple[Finding, Operator]], root: Path) -> Iterator[Finding]:
    """Use the module names from `setup.py`, but only if two modules bind the same name."""
    files: dict[str, set[str]] = {}
    for _, part in functions:
        files.setdefault(part.name, set()).update(_UNNAMED.findall(part.domain))
    shared = [paths for paths in files.values() if len(paths) > 1]
    names = extension_names(root, set().union(*files.values())) if shared else {}
    if all(len({names[path] for path in paths if path in names}) < 2 for paths in shared):
        names = {}
    for finding, part in functions:
        domain = _UNNAMED.sub(lambda module: names.get(module[1], ""), part.domain)
        yield replace(finding, operator=replace(part, domain=domain.lstrip(".")))


def _block(
    branch: Branch, tokens: Tokens, modules: dict[str, str], outer: ValueScope | None
) -> Findings:
    """Read the bindings in a block. `modules` maps each module variable to its domain."""
    words, modules = [*texts(tokens), "", ""], dict(modules)
    callers: list[str] = []
    hits = []
    for at, token in enumerate(tokens):
        if token.text == "(":
            callers.append(words[at - 1])
        elif token.text == ")":
            del callers[-1:]
        elif token.text in modules and words[at - 1] not in (".", "->", "::"):
            domain = modules[token.text]
            if words[at + 2 : at + 4] == ["def_submodule", "("] and is_string(words[at + 4]):
                domain += "." + words[at + 4].strip('"')
                if words[at - 1] == "=":
                    modules[words[at - 2]] = domain
            elif words[at + 1] in (";", ")") and (
                alias := _ALIAS.search(" ".join(words[max(at - 12, 0) : at]) + " ")
            ):
                modules[alias[1]] = domain
            if callers and words[at + 2] != "def":
                yield noted(token, "handed", callers[-1], domain)
            elif words[at + 2] in ("def", "def_submodule") and words[at - 1] != "=":
                hits.append(at)
        elif _may_bind(branch, token.text):
            hits.append(at)
    yield from branch.scan(
        tokens, hits, partial(_statement, modules, ValueScope(outer, DeclarationTable(tokens)))
    )


def _may_bind(branch: Branch, macro: str, depth: int = 0) -> bool:
    changes = branch.unit.macros.history.get(macro, ()) if depth < 4 else ()
    words = {word for change in changes if change.definition for word in change.definition.words}
    return "def" in words or any(_may_bind(branch, word, depth + 1) for word in words - {macro})


def _statement(
    modules: dict[str, str], scope: ValueScope, branch: Branch, _: Token, nodes: Tokens
) -> Findings:
    for at, node in enumerate(nodes):
        if node.text == "{":
            yield from _block(branch, node.inner, modules, scope)
        elif node.text in modules and texts(nodes[at + 1 : at + 2]) in (["."], ["->"]):
            domain, doc = modules[node.text], documentation(node.gap)
            for call in call_chain(nodes, at + 2, branch, scope)[0]:
                try:
                    if call.name.text == "def_submodule":
                        domain += f".{call.argument(0).text()}"
                    elif call.name.text == "def":
                        yield from function(
                            call.name, domain, call.argument(0).text(), _binding(call), doc
                        )
                except Unresolved as error:
                    yield unresolved(call.name, error)
                doc = ""


def function(at: Token, domain: str, name: str, binding: Binding, comment: str) -> Findings:
    """Report a bound function as an operator whose only kernel is the function itself."""
    place = location(at)
    kernel = Implementation(symbol=binding.function, location=place)
    schema = Schema(doc=comment, location=place)
    yield bound(at, Operator(name, domain, schemas=(schema,), implementations=(kernel,)), binding)


def _binding(call: CppCall) -> Binding:
    binding = call.argument(1).function()
    names: list[str] = []
    defaults = {}
    for extra in call.arguments[2:]:
        words = texts(extra.nodes) or [""]
        if named := _named(extra):
            names.append(named[0])
            if named[1]:
                defaults[named[0]] = _default(extra._replace(nodes=named[1]))
        elif words[-2:] == ["sig", "("]:
            with suppress(Unresolved):
                binding = replace(
                    binding, signature=extra._replace(nodes=extra.nodes[-1].inner).text()
                )
        elif "kw_only" in words:
            binding = replace(binding, keywords_from=len(names))
        elif is_string(words[0]) or not re.match(r"(py|pybind11|nb|nanobind)::(?!doc)", extra.code):
            with suppress(Unresolved):  # other arguments, such as a call guard, are not text
                inner = extra.nodes[-1].inner if words[-2:] == ["doc", "("] else extra.nodes
                doc = inspect.cleandoc(extra._replace(nodes=inner).text())
                binding = replace(binding, doc=doc.strip())
    return replace(
        binding, names=tuple(names), defaults=defaults, count=len(names) or binding.count
    )


def _named(extra: CppArgument) -> tuple[str, Tokens] | None:
    """The name and the default of `arg("x") = 1`, `"x"_a = 1` or `arg_v("x", 1)`."""
    nodes, words = extra.nodes, texts(extra.nodes)
    default = nodes[words.index("=") + 1 :] if "=" in words else ()
    if words[1:2] == ["_a"]:
        return extra._replace(nodes=nodes[:1]).text(), default
    start = 2 if words[1:2] == ["::"] else 0
    if words[start : start + 2] not in (["arg", "("], ["arg_v", "("]):
        return None
    given = call_chain(nodes, start, extra.branch, extra.scope)[0][0].arguments
    return given[0].text() if given else "", given[1].nodes if given[1:] else default


def _default(value: CppArgument) -> str:
    code = spell(value.nodes)
    if constant := next((name for name, of in _CONSTANTS.items() if re.fullmatch(of, code)), ""):
        return constant
    if number := re.fullmatch(r"(-?(?:\d+\.\d*|\.\d+|\d+(?=[eE]))(?:[eE][-+]?\d+)?)[fFlL]?", code):
        return repr(float(number[1]))
    for evaluate in (value.text, value.integer):
        with suppress(Unresolved):
            return repr(evaluate())
    last = value.nodes[-1]
    if last.text == "{" and "vector" in texts(value.nodes):
        return f"[{''.join(texts(last.inner)).replace(',', ', ')}]"
    return code
