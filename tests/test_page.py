"""diff --html, in a real browser."""

import os
import shutil

import pytest
from support import need, zap
from test_suspects import PORT, line_of, reference, trace  # noqa: F401

_QUIET = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"


@pytest.fixture(scope="module")
def browser():
    need("chromium", "chromedriver")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in [*_QUIET.split(), "--disable-component-update", "--window-size=1600,600"]:
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    service = webdriver.ChromeService(shutil.which("chromedriver"))
    with webdriver.Chrome(options, service) as driver:
        yield driver


def show(browser, work, *traces, status=1):
    work.cli("diff", *traces, "--html", "page.html", status=status)
    browser.get((work / "page.html").as_uri())
    assert browser.get_log("browser") == []
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
    return lambda selector: browser.find_elements("css selector", selector)


def test_the_page_opens_at_the_suspect_and_a_click_brings_a_twin(browser, work, reference):  # noqa: F811
    find = show(browser, work, reference, trace(work, ("vapour -= cond", "vapour += cond")))
    ours, theirs = find(".listing .suspect.chosen")
    assert "qv(i, k) - cond" in ours.text and "vapour += cond" in theirs.text
    assert theirs.text.startswith(str(line_of("vapour -= cond")))
    assert find("#links path.chosen") and find("#map path")
    fills = {each.value_of_css_property("background-color") for each in find(".listing a")}
    assert len(fills) >= 4

    next(each for each in find("#candidate a") if "speed = " in each.text).click()
    ours, theirs = find(".listing .chosen")
    assert "speed = 14." in ours.text and "speed = 14.f" in theirs.text


def test_source_text_stays_text(browser, work):
    code = "q = a<b && c>d; // </code><script>document.title = 'run'</script> &amp; {{ 1 }}"
    work.write('<i>"k.cu', code + "\n")
    sides = (zap("<b>q", value, site='<i>"k.cu:1') for value in (1.0, 2.0))
    find = show(browser, work, *map(work.write, "ab", sides))
    assert [each.text for each in find(".listing code")] == [code, code]
    assert (browser.title, len(find("script")), find("i")) == ("diaggen diff a b", 1, [])


def test_a_source_that_is_gone_is_shown_from_the_trace(browser, work, reference):  # noqa: F811
    port = trace(work)
    os.remove("port.cu")
    find = show(browser, work, reference, port, status=0)
    assert "shown from the trace" in find("#candidate h2")[0].text
    assert "vapour -= cond" in [each.text for each in find("#candidate code")]
