import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from synthetic_run import AWKWARD_NAMES, synthetic_run

from gantune.evaluation.report import views
from gantune.evaluation.report.build import write_report

pytestmark = pytest.mark.slow
MODEL = "</script><b>gan"


@pytest.fixture(scope="module")
def run():
    return synthetic_run(AWKWARD_NAMES, {MODEL: 1.0}, days=300, paths=10, steps=240, seeds=1)


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not path:
        pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    """A page that must log no error and ask for nothing but the report's own pages."""
    context = browser.new_context(offline=True, viewport={"width": 1280, "height": 800})
    page, problems = context.new_page(), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: problems.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or problems.append(request.url))
    yield page
    context.close()
    assert problems == []


def draw_everything(page):
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    shapes = page.eval_on_selector_all(".asset:not([hidden]) .layer", "all => all.map(n => n.getAttribute('d'))")
    assert not any("NaN" in shape or "Infinity" in shape for shape in shapes)
    return page.locator(".asset:visible .plot > svg").count()


def test_one_file_draws_every_chart_for_each_asset_and_model(run, page, tmp_path):
    page.goto(write_report(run, tmp_path)[0].as_uri())
    expect(page.locator("h1")).to_be_in_viewport()
    expect(page.locator(".matrix")).to_be_in_viewport(ratio=1)
    assert page.locator(".plot > svg").count() < 3, "charts wait until they are near the screen"
    assert page.locator("[data-open]").all_text_contents() == AWKWARD_NAMES

    page.locator(".matrix").get_by_text("<b>", exact=True).click()
    expect(page.locator(".asset:visible h3").first).to_have_text("<b> Leaderboard")
    expect(page.locator(".asset:visible h3").first).to_be_in_viewport()
    assert draw_everything(page) == page.locator(".asset:visible .chart").count()
    density = page.locator(".asset:visible .chart", has_text="Density").first
    expect(density.locator(".legend")).to_contain_text(MODEL)

    page.get_by_role("button", name="garch", exact=True).click()
    page.get_by_role("button", name="金").click()
    draw_everything(page)
    expect(density.locator(".legend")).to_contain_text("garch")
    expect(page.locator(".asset:visible div[data-model]:visible h4")).to_contain_text("paths of garch")
    expect(page.locator(".asset:visible .absent").first).to_contain_text("garch has no trials")
    assert page.locator("b").count() == 0

    page.get_by_role("img", name="Log returns").hover()
    expect(page.locator(".readout:visible")).to_contain_text("2020-")

    page.set_viewport_size({"width": 400, "height": 800})
    draw_everything(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= 400


def test_an_index_leads_to_each_assets_page(run, page, tmp_path, monkeypatch):
    monkeypatch.setattr(views, "MOST_ASSETS_IN_ONE_FILE", 2)
    page.goto(write_report(run, tmp_path)[0].as_uri())
    page.locator(".matrix").get_by_text("../x").click()
    expect(page.locator("h1")).to_have_text("../x")
    assert draw_everything(page) == page.locator(".chart").count()
    page.locator("[rel=next]").click()
    expect(page.locator("h1")).to_have_text("$A$")
    page.get_by_text("All assets").click()
    expect(page.locator(".matrix")).to_be_visible()
