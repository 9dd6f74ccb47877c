import jinja2
import pytest

from opatlas_mkdocs.compat import other_plugins
from tests.mkdocs.test_page_cache import OPERATORS, OVERRIDE
from tests.sites import build, contents, make_site

ALL_FEATURES = [
    *(f"navigation.{name}" for name in ["tabs", "path", "footer", "indexes", "prune", "instant"]),
    "toc.integrate",
    "content.action.edit",
]
FEEDBACK = {"title": "Useful?", "ratings": [{"icon": "material/heart", "note": "{title} {url}"}]}
HOOKS = {
    "edit.py": "def on_pre_page(page, **_):\n"
    "    if page.url.endswith('5/'): page.edit_url = 'https://a.test/' + page.url",
    "meta.py": "def on_page_markdown(text, page, **_):\n"
    "    page.meta['hide'] = ['toc'] if page.url.endswith('5/') else []",
    "toc.py": "def on_page_content(html, page, **_):\n"
    "    if page.url.endswith('5/'): page.toc.items[0].children[0].children = "
    "[type(page.toc.items[0])(page.url, 'top', 3)]",
}


@pytest.mark.parametrize(
    "config",
    [
        {"use_directory_urls": False, "site_url": "https://a.test/1.2/"},
        {"theme": {"name": "material", "features": ALL_FEATURES}, "repo_url": "https://a.test/r"},
        {"extra": {"analytics": {"feedback": FEEDBACK}}},
        {"theme": {"name": "material", "custom_dir": "overrides"}},
        {"options": {"path": ""}},
        {"hooks": ["early.py"]},
        {"nav": ["index.md", "operators/nn/Op01.md"]},
        {"extra": {"homepage": "operators/nn/Op46/"}},
        {"hooks": list(HOOKS), "theme": {"name": "material", "features": ALL_FEATURES}},
    ],
)
def test_every_shortcut_gives_the_site_that_mkdocs_and_the_theme_give(
    tmp_path, monkeypatch, config
):
    make_site(
        tmp_path,
        OPERATORS,
        files={"overrides/main.html": OVERRIDE, "early.py": "def on_config(config): pass", **HOOKS},
        **config,
    )
    renders = []
    render = jinja2.Template.render
    monkeypatch.setattr(jinja2.Template, "render", lambda *a: renders.append(1) or render(*a))
    filled = contents(build(tmp_path))
    with_stencils = len(renders)
    monkeypatch.setattr(other_plugins, "theme_is_overridden", lambda config: True)
    assert contents(build(tmp_path)) == filled
    assert with_stencils < len(renders) - with_stencils - 15


def test_an_override_that_looks_at_the_page_sees_each_real_one(tmp_path):
    files = {
        "overrides/main.html": OVERRIDE.replace("TEXT", "[{{ {1: ''}[1] ~ page.title | reverse }}]")
    }
    theme = {"name": "material", "custom_dir": "overrides"}
    site = build(make_site(tmp_path, OPERATORS, files=files, theme=theme))
    assert "[64pO]" in (site / "operators/nn/Op46/index.html").read_text()


def test_a_theme_that_surprises_on_a_later_shape_is_noticed(tmp_path, monkeypatch, caplog):
    """As if Material itself had begun to treat pages with a description in a way of its own."""
    monkeypatch.setattr(other_plugins, "theme_is_overridden", lambda config: False)
    other_plugins.say_why_slower.cache_clear()
    odd = "{% if page and page.meta.description %}[{{ page.title | reverse }}]{% endif %}"
    files = {"overrides/main.html": OVERRIDE.replace("TEXT", odd)}
    theme = {"name": "material", "custom_dir": "overrides"}
    site = build(make_site(tmp_path, OPERATORS, files=files, theme=theme))
    assert "[64pO]" in (site / "operators/nn/Op46/index.html").read_text()
    assert caplog.text.count("this version of Material") == 1


@pytest.mark.parametrize(
    ("config", "reason"),
    [({"theme": "mkdocs"}, "not Material"), ({"hooks": ["env.py"]}, "hook env.py")],
)
def test_the_log_says_once_why_stencils_are_off(tmp_path, caplog, config, reason):
    other_plugins.say_why_slower.cache_clear()
    make_site(tmp_path, OPERATORS[:1], files={"env.py": "def on_env(env, **_): pass"}, **config)
    build(tmp_path)
    build(tmp_path)
    assert caplog.text.count(reason) == 1
