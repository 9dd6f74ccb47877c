"""Which pages a catalogue has, and in what order. An edit of what they say leaves it as it is."""

from functools import cached_property

from mkdocs.config.defaults import MkDocsConfig
from msgspec import Struct

from opatlas.catalog.paths import tier_pages
from opatlas.catalog.reference import Reference
from opatlas.formatters.links import page_url
from opatlas_mkdocs.urls import Patterns, destination_of


class GeneralPage(Struct, frozen=True):
    """A page about the whole catalogue, such as the front page."""

    path: str
    title: str
    is_listed: bool  # in the nav


class TierPosition(Struct, frozen=True, gc=False):
    """Where an operator's page is listed in its tier."""

    tier_page: str
    siblings: list[str]
    position: int


class SiteOutline:
    """Paths and addresses start at the catalogue's folder."""

    def __init__(
        self, reference: Reference, general: list[GeneralPage], config: MkDocsConfig
    ) -> None:
        self.folder = f"{reference.settings.path}/".lstrip("/")
        self.general = {page.path: page for page in general}
        self.keys = reference.by_page
        paths = (*self.general, *self.keys)
        self.urls = {path: page_url(path, config.use_directory_urls) for path in paths}
        self.drafts = Patterns(self.folder, config.draft_docs)
        self.places: dict[str, TierPosition] = {}
        for label, tier_page in tier_pages(reference.by_tier).items():
            pages = [e.page for e in reference.by_tier[label] if e.page not in self.drafts]
            self.places.update(
                (page, TierPosition(tier_page, pages, at)) for at, page in enumerate(pages)
            )

    def claimant(self, uri: str) -> str | None:
        """The page whose source or destination is this path in the site, in any letter case."""
        uri, folder = uri.casefold(), self.folder.casefold()
        is_ours = uri.startswith(folder) and uri.endswith((".md", ".html"))
        return self._claims.get(uri.removeprefix(folder)) if is_ours else None

    @cached_property
    def _claims(self) -> dict[str, str]:
        claims = {}
        for path, url in self.urls.items():
            claims[path.casefold()] = claims[destination_of(url).casefold()] = path
        return claims
