import shutil

import pytest

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
OVERLAPS = """() => [...document.querySelectorAll('[role=img] svg, thead .track')].flatMap(chart => {
    const texts = [...chart.querySelectorAll('text, span')].map(it => [it.textContent, it.getBoundingClientRect()]);
    const shared = (a, b, low, high) => Math.min(a[high], b[high]) - Math.max(a[low], b[low]) > 3;
    return texts.flatMap(([first, a], at) => texts.slice(at + 1)
        .filter(([, b]) => shared(a, b, 'left', 'right') && shared(a, b, 'top', 'bottom'))
        .map(([second]) => [first, second]));
})"""


@pytest.fixture(scope="module")
def browser():
    if (chromium := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        pytest.skip("chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a file offline, and returns the tab, its console's complaints, and the other addresses it asked for."""
    context = browser.new_context(offline=True)

    def open_file(path):
        tab, complaints, requests = context.new_page(), [], []
        tab.on("console", lambda message: complaints.append(message.text))
        tab.on("pageerror", lambda error: complaints.append(str(error)))
        tab.on("request", lambda request: requests.append(request.url))
        tab.goto(path.as_uri())
        return tab, complaints, [url for url in requests if url != path.as_uri() and not url.startswith("data:")]

    yield open_file
    context.close()


def test_a_report_opens_offline_without_complaint_and_fits_any_width(result, visit, tmp_path):
    tab, complaints, requests = visit(result.report(tmp_path / "report.html"))
    for width in (1280, 360):
        tab.set_viewport_size({"width": width, "height": 800})
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
        assert tab.evaluate(OVERLAPS) == []
    assert (complaints, requests) == ([], [])


def test_the_watch_notices_a_page_that_needs_another_file(visit, tmp_path):
    (tmp_path / "needy.html").write_text('<img src="missing.png">')
    _, complaints, requests = visit(tmp_path / "needy.html")
    assert complaints
    assert requests == [(tmp_path / "missing.png").as_uri()]


def test_a_notebook_shows_the_page_in_a_frame(awkward, visit, tmp_path):
    (tmp_path / "notebook.html").write_text(f'<meta charset="utf-8">{awkward._repr_html_()}', "utf-8")
    tab, complaints, _ = visit(tmp_path / "notebook.html")
    assert tab.frame_locator("iframe").locator("h1").inner_text() == 'Which classifier predicts "</title><img src=x>"?'
    assert complaints == []
