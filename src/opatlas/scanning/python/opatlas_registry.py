"""The dialect of `opatlas.Registry`."""

from opatlas.model import replace
from opatlas.registry import snake_case
from opatlas.scanning.python.dialect import Answer, Dialect, Registration, Use

DEFAULT_TAG = "default"


class OpatlasRegistry(Dialect):
    patterns = (r"\.register\b", r"\.implement\b")

    def read(self, use: Use) -> Answer:
        registry, method = use.callee.owner, use.callee.attribute
        if method not in ("register", "implement") or not registry:
            return None
        if not use.is_instance(registry, "opatlas.Registry", "opatlas.registry.Registry"):
            return None
        domain = use.registry_name(registry)
        if method == "implement":
            device = use.text("device", 1, "device")
            engine = use.text("engine", 2, "engine", default="")
            if not use.subject:
                return use.entries(domain, str)
            kernels = (use.kernel(device, engine, use.subject),)
            return [Registration(domain, use.text("name", 0, "name"), kernels=kernels, strict=True)]
        made = use.values.call(registry)
        default = made and made.get("default")
        found = []
        for entry in use.with_subject(0).entries(domain, snake_case, 0, "name"):
            if entry.schema and default and default.text == entry.name:
                entry = replace(entry, schema=replace(entry.schema, tags=(DEFAULT_TAG,)))
            found.append(replace(entry, strict=True))
        return found
