"""Our pages in a site that static-i18n builds once per language."""

from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File


def language_folder(config: MkDocsConfig) -> str:
    """Where the language being built goes; empty for the default one, or without static-i18n."""
    i18n: Any = config.plugins.get("i18n")
    return _folder(i18n, i18n.current_language) if i18n else ""


def localize(file: File, config: MkDocsConfig) -> None:
    """Do for a generated file what static-i18n does for those on disk."""
    i18n: Any = config.plugins.get("i18n")
    if not i18n:
        return
    alternates = {
        language: File(
            file.src_uri,
            None,
            file.dest_dir,
            file.use_directory_urls,
            dest_uri=_folder(i18n, language) + file.dest_uri,
        )
        for language in i18n.build_languages
    }
    language = i18n.current_language
    file.dest_uri = alternates[language].dest_uri
    vars(file).update(locale=language, locale_alternate_of=language, alternates=alternates)
    if file.is_documentation_page():
        i18n.i18n_files_per_language[language].append(file)  # the plugin's sitemap lists these


def _folder(i18n: Any, language: str) -> str:
    return "" if language == i18n.default_language else f"{language}/"
