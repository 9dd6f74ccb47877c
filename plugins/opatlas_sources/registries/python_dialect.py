"""Registries that map a name to a class or a function."""

import re

from opatlas.model import replace
from opatlas.scanning.python import Answer, Dialect, UnresolvedError, Use, Value, snake_case

_MODALITIES = ("audio", "class_label", "generic", "image", "real", "symbol")
_TENSOR2TENSOR = {
    "register_model": "models",
    "register_hparams": "hparams",
    "register_ranged_hparams": "ranged_hparams",
    "register_problem": "problems",
    **{f"register_{kind}_modality": f"{kind}_modality" for kind in _MODALITIES},
}
# The names of mmengine's registries that are not just the lower-case singular of the variable.
_MMENGINE_NAMES = {
    "MODEL_WRAPPERS": "model_wrapper",
    "OPTIM_WRAPPERS": "optim_wrapper",
    "OPTIM_WRAPPER_CONSTRUCTORS": "optimizer wrapper constructor",
    "PARAM_SCHEDULERS": "parameter scheduler",
    "STRATEGIES": "strategy",
    "VISBACKENDS": "vis_backend",
    "LOG_PROCESSORS": "log_processor",
}
_FVCORE = ("fvcore.common.registry.Registry", "detectron2.utils.registry.Registry")
_CATALOGUE = ("catalogue.create", "catalogue.Registry")
_THINC = ("datasets", "initializers", "layers", "losses", "ops", "optimizers", "schedules")
_LOOK_UPS = ("create", "fill", "find", "get", "has", "resolve")


class Registries(Dialect):
    patterns = (
        rf"register_(module|{'|'.join(name[9:] for name in _TENSOR2TENSOR)})\b",
        r"\.register\b",
        r"catalogue\b",
        r"registry\.\w+\(",
    )
    makers = _CATALOGUE

    def read(self, use: Use) -> Answer:
        answers = (read(use) for read in (timm, tensor2tensor, mmengine, fvcore, catalogue))
        return next((answer for answer in answers if answer is not None), None)


def mmengine(use: Use) -> Answer:
    registry = use.callee.owner
    if use.callee.attribute != "register_module" or not registry:
        return None
    # `torch.nn.Module` also has a `register_module`, so the object must look like a registry.
    named_so = registry.short_name.isupper() or use.is_instance(registry, "Registry")
    if not (named_so or use.site.subject):
        return None
    domain = use.registry_name(registry)
    if registry.is_external and registry.name.startswith("mm"):
        domain = _MMENGINE_NAMES.get(domain) or domain.lower().removesuffix("s").replace("_", " ")
    force = use.call.get(1, "force")
    first = use.call.get(0)
    use = use.with_subject("module", 2, 0 if first and first.definition else None)
    precedence = int(bool(force and force.node.text == "True"))
    return [replace(e, precedence=precedence) for e in use.entries(domain, str, 0, "name")]


def fvcore(use: Use) -> Answer:
    registry = use.callee.owner
    if use.callee.attribute != "register" or not registry:
        return None
    made = use.values.call(registry)
    if registry.is_external and registry.name.endswith("_REGISTRY"):
        domain = registry.short_name.removesuffix("_REGISTRY")
    elif use.is_instance(registry, *_FVCORE) or (
        made and use.values.member(made.callee, "_do_register")
    ):
        domain = use.registry_name(registry)
    else:
        return None
    if unknown := sorted(use.call.keywords.keys() - {"obj", "name"}):  # a modified copy of it
        raise UnresolvedError(f"`{unknown[0]}` may change its name")
    return use.with_subject("obj", 1, 0).entries(domain, str, 0, "name")


def catalogue(use: Use) -> Answer:
    registry = use.callee
    if registry.attribute == "register" and registry.owner:
        registry = registry.owner
    if (made := use.values.call(registry)) and made.callee.is_named(*_CATALOGUE):
        parts = [use.values.texts(argument) for argument in made.arguments]
        if None in parts:
            raise UnresolvedError("its registry's name is computed")
        domain = ".".join(word for part in parts for word in part or ())
    elif registry.is_external and (held := _held_by(registry, is_decorator=bool(use.site.subject))):
        domain = held
    else:
        return None
    return use.with_subject("func", 1).entries(domain, str, 0, "name")


def timm(use: Use) -> Answer:
    own = re.compile(r"(timm\.(.*\.)?|(.*\.)?(models\.|_)registry\.)register_model")
    if not any(map(own.fullmatch, use.callee.names)):
        return None
    return use.with_subject(0, "fn").entries("models", str, 0)


def tensor2tensor(use: Use) -> Answer:
    for function, domain in _TENSOR2TENSOR.items():
        if use.callee.is_named(f"registry.{function}"):
            return use.with_subject(0).entries(domain, snake_case, 0, "name")
    return None


def _held_by(registry: Value, *, is_decorator: bool) -> str:
    """The namespace of another package's `registry.x`, as in `spacy.registry.architectures`."""
    path = re.fullmatch(r"(\w+)\.(?:.*\.)?registry\.(?!register)(\w+)", registry.name)
    if not path or path[2] in _LOOK_UPS:
        return ""
    package = "thinc" if path[1] == "spacy" and path[2] in _THINC else path[1]
    return f"{package}.{path[2]}" if is_decorator or package in ("spacy", "thinc") else ""
