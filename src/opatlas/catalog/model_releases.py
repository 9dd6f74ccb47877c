"""Which releases run a model."""

from pathlib import Path

from opatlas.catalog.history import History
from opatlas.catalog.release_answers import answering_release
from opatlas.catalog.support import Model, Support
from opatlas.catalog.support.check_model import Outcome, ReleaseOutcome, judge_model
from opatlas.catalog.support.model_reader import read_model
from opatlas.catalog.support.spelling import find_devices
from opatlas.model import release_key, replace


def check_releases(name: str, history: History, device: str, release: str = "") -> Outcome:
    """The outcome for one release, by default the newest, with that of each known release."""
    device, release, setup = history.select(device, release)
    support = history.at(release, setup)
    devices = find_devices(support, device)
    model = read_model(Path(name), support)
    keys = sorted({(node.use.call.domain, node.use.call.name) for node in model.nodes})
    domains = sorted({domain for domain, _ in keys})
    # A reader checks nodes against schemas, so the file is read again only where those differ.
    models = [(_own_schemas(support, keys), model)]

    def model_for(other: Support) -> Model:
        schemas = _own_schemas(other, keys)
        if not any(known == schemas for known, _ in models):
            models.append((schemas, read_model(Path(name), other)))
        return next(found for known, found in models if known == schemas)

    # One process runs one release, so an old CUDA build cannot fall back to a new CPU build.
    if len({answering_release(support, domains, each) for each in devices}) > 1 and not release:
        known = ({name for d in domains for name in history.builds(d, each)} for each in devices)
        if shared := set.intersection(*known):
            support = history.at(max(shared, key=release_key), setup)
    releases = []
    for each in history.releases(domains, devices[0]):
        other = history.at(each, setup)
        said = judge_model(name, model_for(other), other, devices)
        blocker = min(said.blockers, key=lambda node: node.status == "unknown", default=None)
        releases.append(ReleaseOutcome(each, said.supported, blocker))
    start = history.since([(each.version, each.supported) for each in releases])
    return replace(
        judge_model(name, model_for(support), support, devices),
        release=answering_release(support, domains, devices[0]),
        since=start and start.release,
        releases=tuple(releases),
    )


def _own_schemas(support: Support, keys: list[tuple[str, str]]) -> list[object]:
    """A runtime's copies of a standard's schemas do not change between its releases."""
    operators = filter(None, map(support.operators.get, keys))
    schemas = (schema for operator in operators for schema in operator.schemas)
    return [(s.key, s.inputs, s.outputs, s.attributes) for s in schemas if not s.borrowed]
