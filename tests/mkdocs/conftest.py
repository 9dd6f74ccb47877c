import jinja2
import pytest
from mkdocs.theme import Theme


@pytest.fixture(autouse=True)
def compile_each_template_once(tmp_path_factory, monkeypatch):
    """Compiling a theme is most of a small build. Jinja checks each entry against its source."""
    folder = tmp_path_factory.getbasetemp() / "templates"
    folder.mkdir(exist_ok=True)
    get_env = Theme.get_env

    def with_cache(theme):
        env = get_env(theme)
        env.bytecode_cache = jinja2.FileSystemBytecodeCache(str(folder))
        return env

    monkeypatch.setattr(Theme, "get_env", with_cache)
