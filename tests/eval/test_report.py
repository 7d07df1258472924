import shutil

from coffe_eval import EvaluateOptions, evaluate
from tests.eval.samples import CAP, MARKUP
from tests.support import unavailable


def test_the_report_in_a_browser(bench, scored, tmp_path):
    if not shutil.which("chromium"):
        unavailable("install chromium")
    from playwright.sync_api import sync_playwright

    files = {MARKUP: bench / "lazy.jsonl", "keen": bench / "keen.jsonl"}
    evaluate(bench / "tiny", tmp_path, files, options=EvaluateOptions(cap=CAP))
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        requests, complaints = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(address := (tmp_path / "report.html").as_uri())

        assert page.locator("#leaderboard td:first-child").all_inner_texts() == ["keen", MARKUP]
        assert "62.50%" in page.locator("#leaderboard tbody tr").first.inner_text()
        assert page.locator("#table-1 tbody tr").first.inner_text().split() == ["keen", "2", "2", "1", *["12.50%"] * 3]

        legend = page.locator("svg text").all_text_contents()
        assert "keen" in legend and MARKUP[:60] in legend and page.locator("svg").bounding_box()["height"] > 200
        below, line = page.locator("details.task > div").all()
        assert not below.is_visible()
        page.get_by_text("sum/below", exact=True).click()
        assert below.is_visible() and "s += i" in below.inner_text() and not line.is_visible()

        page.get_by_text("sum/line", exact=True).click()
        assert line.locator("dt:text-is('Actual') + dd").last.inner_text().strip() == MARKUP
        assert (page.locator("script, img").count(), page.title()) == (0, "tiny: coffe-eval report")
        assert (requests, complaints) == ([address], [])
