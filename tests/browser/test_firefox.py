"""One short pass in the system's Firefox. The other files test in Chromium."""

import shutil
import socket

import pytest

pytestmark = pytest.mark.browser
# No host name resolves, so neither a page nor the browser itself leaves this machine.
LOCAL_ONLY = {"network.dns.disabled": True}


@pytest.fixture
def firefox(tmp_path):
    from marionette_driver.marionette import Marionette

    program = shutil.which("firefox-esr") or shutil.which("firefox")
    assert program, "Firefox is not on the PATH. Install it."
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    log = str(tmp_path / "firefox.log")
    browser = Marionette(bin=program, port=port, headless=True, prefs=LOCAL_ONLY, gecko_log=log)
    browser.start_session()
    browser.set_window_rect(width=1280, height=900)
    browser.timeout.implicit = 20
    yield browser
    browser.cleanup()


def test_a_reader_finds_an_operator_opens_a_cell_and_comes_back(firefox, sites):
    def find(selector):
        return firefox.find_element("css selector", selector)

    firefox.navigate(sites("material"))
    assert find(".opatlas-lists tbody tr").rect["height"] < 40
    find(".opatlas-controls input").send_keys("convtr")
    find(".opatlas-results a").click()
    find(".opatlas-grid td button").click()
    assert find("h1").text == "ConvTranspose" and find(".opatlas-note").is_displayed()
    firefox.go_back()
    assert find(".opatlas-results a").text == "ConvTranspose"
    firefox.navigate(sites("material") + "support/?name=lstm")
    assert find("[data-widget=support] tbody a").text == "LSTM"
