"""Reads Paddle's `PD_REGISTER_KERNEL` and `PD_BUILD_OP` macros, and their variants."""

import re

from opatlas.model import (
    ELEMENT_TYPES,
    Attribute,
    Implementation,
    Operator,
    Parameter,
    Schema,
    canonical_type,
    replace,
)
from opatlas.scanning.cpp import (
    DEFINE_IT,
    CppArgument,
    CppCall,
    Dialect,
    Findings,
    Registration,
    Unresolved,
    element_type,
    found,
    location,
    texts,
    unresolved,
)
from opatlas_sources.paddle.kernels import DOMAIN, implementation

CUSTOM_DOMAIN = "custom_op"  # the domain of custom operators in Paddle's saved programs

# These macros take a name, a backend, a layout, a function, and then the types.
_TYPED = (
    "PD_REGISTER_KERNEL",
    "PD_REGISTER_CPU_KERNEL",
    "PD_REGISTER_BUILTIN_KERNEL",
    "PD_REGISTER_PLUGIN_KERNEL",
    "PD_REGISTER_STRUCT_KERNEL",
    "PD_REGISTER_GENERAL_KERNEL",
    "PD_CUSTOM_KERNEL_REGISTER",
    "PD_BUILD_PHI_KERNEL",
)
_ANY_TYPE = ("PD_REGISTER_KERNEL_FOR_ALL_DTYPE", "PD_CUSTOM_KERNEL_REGISTER_FOR_ALL_DTYPE")
# These macros take no backend argument, and register for each of the listed backends.
_BACKENDS = {
    "PD_REGISTER_KERNEL_FOR_ALL_BACKEND_DTYPE": ("CPU", "GPU", "XPU", "CUSTOM"),
    "PD_REGISTER_KERNEL_FOR_ALL_BACKEND_DTYPE_EXCEPT_CUSTOM": ("CPU", "GPU", "XPU"),
}
_SUFFIXES = {
    "PD_BUILD_OP": "",
    "PD_BUILD_GRAD_OP": "_grad",
    "PD_BUILD_DOUBLE_GRAD_OP": "_grad_grad",
}
# Maps backends to their names in a live registry, where KPS kernels count as GPU ones.
_REGISTERED_AS = {"OneDNN": "ONEDNN", "Custom": "CUSTOM", "KPS": "GPU"}


class Paddle(Dialect):
    name = "paddle"
    words = frozenset((*_TYPED, *_ANY_TYPE, *_BACKENDS, *_SUFFIXES))
    inert = frozenset(("PD_KERNEL", "PD_INFER_SHAPE", "PD_INFER_DTYPE", "PD_DECLARE_KERNEL"))
    lookalikes = re.compile(r"PD_(?<!\wPD_)(?:REGISTER_\w{0,60}KERNEL|BUILD_\w{0,60}OP)(?=\()")
    harmless = re.compile(r"PD_DECLARE_KERNEL|PD_REGISTER_\w+_(FN|NAME|RULE)")

    def read(self, registration: Registration) -> Findings:
        if registration.call.name.text in _SUFFIXES:
            return _custom_operator(registration)
        return _kernels(registration.call)


def _kernels(call: CppCall) -> Findings:
    word, name = call.name.text, call.argument(0).name()
    at = 1 if word in _BACKENDS else 2
    backends = _BACKENDS.get(word) or (call.argument(1).name(),)
    layout, function = call.argument(at).name(), call.argument(at + 1).code
    spellings = [given.code for given in call.arguments[at + 2 :] if given.code != "ALL_DTYPE"]
    types = [kind for kind in map(_type_name, spellings) if kind in ELEMENT_TYPES]
    if unknown := [code for code in spellings if _type_name(code) not in ELEMENT_TYPES]:
        yield unresolved(call.name, f"the type `{unknown[0]}` of {name} is not known", DEFINE_IT)
    kernels = (
        replace(
            implementation(function, _REGISTERED_AS.get(backend, backend), layout, types),
            types_known=bool(types or not unknown),
            location=location(call.name),
        )
        for backend in backends
    )
    yield found(call.name, Operator(name, DOMAIN, implementations=tuple(kernels)))


def _type_name(code: str) -> str:
    """`phi::dtype::float16` is float16, and `std::vector<int64_t>` is list(int64)."""
    bare = re.sub(r"\w*::|\s", "", code)
    if element := re.fullmatch(r"vector<(.+)>", bare):
        return f"list({_type_name(element[1])})"
    return canonical_type(element_type(bare))


def _custom_operator(registration: Registration) -> Findings:
    call = registration.call
    name = call.argument(0).name() + _SUFFIXES[call.name.text]
    methods = {method.name.text: method for method in registration.chain()}
    schema = Schema(location=location(call.name))
    try:
        schema = _described(schema, methods)
    except Unresolved as error:
        yield unresolved(call.name, f"the schema of {name} is missing: {error}", hides=False)
    kernels = []
    if setter := methods.get("SetKernelFn"):
        symbol = re.sub(r"^PD_KERNEL\((.*)\)$", r"\1", setter.argument(0).code)
        # `SetKernelFn` names no device, so a `.cu` file is the only sign of a GPU kernel.
        device = "GPU" if location(call.name).path.endswith(".cu") else ""
        kernels.append(Implementation(device, symbol=symbol, location=location(setter.name)))
    yield found(call.name, Operator(name, CUSTOM_DOMAIN, "", (schema,), tuple(kernels)))


def _described(schema: Schema, methods: dict[str, CppCall]) -> Schema:
    def listed(method: str) -> list[CppArgument]:
        return methods[method].argument(0).items() if method in methods else []

    written = {_parameter(key).name for pair in listed("SetInplaceMap") for key in pair.items()[:1]}
    inputs = (
        replace(given, traits=(*given.traits, "mutated")) if given.name in written else given
        for given in map(_parameter, listed("Inputs"))
    )
    declared = (attribute.text().partition(":") for attribute in listed("Attrs"))
    return replace(
        schema,
        inputs=tuple(inputs),
        outputs=tuple(map(_parameter, listed("Outputs"))),
        attributes=tuple(
            Attribute(name.strip(), _type_name(kind), required=True) for name, _, kind in declared
        ),
    )


def _parameter(given: CppArgument) -> Parameter:
    """Read a parameter's name, which `paddle::Optional`, `Vec` and `Grad` calls may wrap."""
    marks = []
    while (last := texts(given.nodes[-2:])) in (["Optional", "("], ["Vec", "("], ["Grad", "("]):
        marks.append(last[0])
        given = given._replace(nodes=given.nodes[-1].inner)
    return Parameter(
        given.text() + "@GRAD" * marks.count("Grad"),
        optional="Optional" in marks,
        traits=("list",) if "Vec" in marks else (),
    )
