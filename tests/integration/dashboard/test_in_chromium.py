"""The page in a real browser."""

from pathlib import Path

import pytest
from integration.dashboard import story
from integration.dashboard.browsing import chromium

from wfm import write_dashboard

from helpers.projects import change, require
from helpers.proofs import HOLLOW, SHOP
from helpers.runs import RunDriver, define

OPEN_ALL = "document.querySelectorAll('details').forEach(each => each.open = true)"
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
SECTIONS = ("overview", "runs", "trends", "findings", "memory", "patterns", "proposals")


@pytest.fixture(scope="module")
def browser():
    require("chromium")
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def shop(browser, tmp_path_factory):
    return story.page_in(tmp_path_factory.mktemp("story"))


@pytest.fixture
def open_page(browser):
    """Each call also proves that the page asks for nothing, and breaks no rule of its policy."""
    pages, asked, complaints = {}, [], []

    def open_page(url, width=1280, **options):
        page = browser.new_page(viewport={"width": width, "height": 800}, **options)
        page.on("request", lambda request: asked.append(request.url.partition("#")[0]))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.goto(url)
        pages[page] = url.partition("#")[0]
        return page

    open_page.complaints = complaints
    yield open_page
    for page in pages:
        page.close()
    assert (asked, complaints) == (list(pages.values()), [])


def test_offline_the_first_screen_says_what_waits_and_how_it_goes(open_page, shop):
    page = open_page(shop, offline=True)
    assert page.inner_text("h1") == "7 things need you"
    assert "wfm approve --run" in page.inner_text("#needs li")
    figures = page.locator(".figures").bounding_box()
    assert figures["y"] + figures["height"] < 800


def test_every_section_shows_the_sample_history(open_page, shop):
    page = open_page(shop)
    page.evaluate(OPEN_ALL)
    assert page.locator(".empty").count() == 0
    told = {
        "runs": ["By maintainer", "FAILED tests/test_coupons.py", "Sub-workflows", "Pinned by"],
        "findings": ["-import shop.currencies", "test_euros_are_known", "+    if percent is None:"],
        "memory": ["shop/tax.py moved to shop/vat.py"],
        "patterns": ["Does a limit include VAT?"],
        "proposals": ["Better", "4 runs before", "5 runs after", "+    add_prompt: |"],
    }
    for section, phrases in told.items():
        assert [each for each in phrases if each not in page.inner_text(f"#{section}")] == []
    assert page.locator("#convergence .value").all_text_contents() == ["29", "13", "11", "5", "0"]
    heights = [bar.bounding_box()["height"] for bar in page.locator("#refusals rect").all()]
    assert [round(height / heights[0]) for height in heights[:5]] == [1, 2, 5, 2, 0]
    links = page.eval_on_selector_all("a", "links => links.map(link => link.hash.slice(1))")
    assert [id for id in set(links) if page.locator(f"[id='{id}']").count() != 1] == []


@pytest.mark.parametrize("width", [320, 360, 768, 1280])
def test_nothing_scrolls_sideways(open_page, shop, project, width):
    for url in (shop, write_dashboard(cwd=project.root).url):
        page = open_page(url, width)
        page.evaluate(OPEN_ALL)
        assert page.evaluate(OVERFLOW) == 0


def test_light_and_dark_follow_the_system_and_all_text_has_enough_contrast(open_page, shop):
    measure = (Path(__file__).parent / "contrast.js").read_text()
    lightness = {}
    for scheme in ("light", "dark"):
        page = open_page(shop, color_scheme=scheme)
        page.evaluate(OPEN_ALL)
        found = page.evaluate(measure)
        assert len(found["texts"]) > 500
        assert [text for text, ratio in found["texts"] if ratio < 4.5] == []
        lightness[scheme] = found["page"]
    assert lightness["dark"] < 0.05 < 0.8 < lightness["light"]


def test_without_script_it_reads_the_same_and_opens_by_keyboard(open_page, shop):
    page = open_page(shop, java_script_enabled=False)
    assert all(page.is_visible(f"#{name}-title") for name in SECTIONS)
    evidence = page.locator(".run .evidence").first
    assert not evidence.is_visible()
    for _ in range(13):  # Six sections, five needs and "2 more" come before the first run.
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert evidence.is_visible()


def test_a_link_opens_its_run_and_a_command_is_copied_by_keyboard(open_page, shop):
    page = open_page(shop, permissions=["clipboard-read", "clipboard-write"])
    page.click("#convergence a")
    assert page.is_visible(".run .run .plot")
    page.press("#needs button", "Enter")
    page.wait_for_selector("#said:not(:empty)")
    assert page.evaluate("navigator.clipboard.readText()") == page.inner_text("#needs .command")


def test_every_one_of_thousands_of_findings_can_be_found(open_page, project):
    markup = "</script><img src=x onerror='document.title=1'>"
    manual = [{"id": f"M{n}.", "file_path": "src/m0.py", "title": f"Item {n}"} for n in range(3000)]
    fixes = [change(n, markup, title=f"`v{n}` {markup}", confidence="MEDIUM") for n in range(300)]
    report = project.with_values(300).apply([*manual, *fixes])
    page = open_page(write_dashboard(cwd=project.root).url)
    rows = page.locator(".finding:visible")
    page.fill("#filter input", "m2999. M0.PY")
    assert (rows.count(), page.inner_text("#filter output")) == (1, "1 found")
    assert "Item 2999" in rows.inner_text()

    def shown(n):
        page.fill("#filter input", f"v{n} F{n} m0.py:{n + 1}")
        rows.first.click()
        return " ".join(rows.first.inner_text().split())

    # The first is in the markup, and the script makes the second from data.
    assert shown(199).replace("199", "299").replace("200", "300") == shown(299)
    assert f'+v299 = "{markup}"' in rows.first.inner_text()
    assert (page.title(), page.locator("img").count()) == ("project · wfm", 0)

    page.fill("#filter input", "")
    page.select_option("#filter select", "review")
    assert (rows.count(), page.inner_text("#filter output")) == (50, "300 found")
    page.click(".show-more:visible")
    assert rows.count() == 100
    page.click(f"#run-{report.run} > summary")
    page.click("text=Show 3,300 findings of this run")
    assert page.inner_text("#filter output") == "3,300 found"


def test_on_a_phone_the_links_are_large_and_stay_in_view(open_page, shop):
    page = open_page(shop, 360)
    page.click("nav >> text=Memory")
    boxes = [link.bounding_box() for link in page.locator("nav a").all()]
    assert {(box["y"], box["height"], box["x"] + box["width"] <= 360) for box in boxes} == {
        (0, 44, True)
    }
    assert 44 < page.locator("#memory-title").bounding_box()["y"] < 100


def test_a_row_and_its_details_give_the_same_date_far_from_utc(open_page, shop):
    for zone in ("Etc/GMT+12", "Etc/GMT-14"):  # At any hour, one of them is on another day.
        page = open_page(shop, timezone_id=zone)
        row, details = page.locator(".run").first.locator("time").all_text_contents()[:2]
        assert details.startswith(f"{row}, ")


def test_the_page_of_a_proof_fits_a_phone(open_page, project):
    project.commit(SHOP)
    project.write(HOLLOW).wfm("prove", "--html", "proof.html", "--budget", "0")
    page = open_page((project.root / "proof.html").as_uri(), 320)
    assert page.locator(".note strong").all_inner_texts() == ["Shows nothing", "Executed"]
    assert page.evaluate(OVERFLOW) == 0


def test_markup_and_endless_words_stay_text_and_fit_a_phone(open_page, project):
    words = "<img src=x onerror='document.title=1'></style><script>document.title=1</script>"
    words += "w" * 400
    define(project.with_values(), "phases: [{id: work, gates: [approval: true]}]")
    RunDriver(project, request=words).do("work", answer=words)
    project.implement([change(0, words, title=words, category=words)])
    page = open_page(write_dashboard(cwd=project.root).url, 360)
    page.evaluate(OPEN_ALL)
    assert (page.title(), page.locator("img").count()) == ("project · wfm", 0)
    assert "<img src=x" in page.inner_text(".diff .add")
    assert page.evaluate(OVERFLOW) == 0


def test_the_policy_would_stop_a_script_that_got_in(open_page, project):
    made = write_dashboard(cwd=project.root)
    file = Path(made.path)
    file.write_text(file.read_text().replace("<main>", "<script>document.title=1</script><main>"))
    assert open_page(made.url).title() == "project · wfm"
    assert "Content Security Policy" in open_page.complaints.pop()
