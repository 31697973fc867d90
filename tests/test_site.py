"""The built site, opened from file:// in Chromium as a reader with no network would open it."""

import io
import json
import os
import secrets
import shutil
import zipfile
from pathlib import Path
from urllib.parse import urlencode, urlsplit
from urllib.request import url2pathname

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from tests.programs import copy_of, killed_once, wmlib
from wmbook.publish.chapters import all_chapters
from wmlib import ball, lattice
from wmlib.figures import player
from wmlib.figures.plots import DPI
from wmlib.figures.style import DIFFERENCE, SMOKE

CHROMIUM = shutil.which("chromium")
PHONE = {"width": 375, "height": 700}
PIXELS = "c => [...c.getContext('2d').getImageData(0, 0, c.width, c.height).data]"
CLIPPED = """() => {
    document.querySelectorAll("details").forEach(fold => fold.open = true);
    return [document.documentElement, ...document.querySelectorAll("article :is(div, pre, td, th)")]
        .filter(x => x.clientWidth && x.scrollWidth > x.clientWidth + 2)
        .map(x => x.textContent.slice(0, 60));
}"""

pytestmark = [
    pytest.mark.full,
    pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="needs chromium on PATH"),
]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The stored outputs, typeset. nbval shows separately that they are today's outputs."""
    out = tmp_path_factory.mktemp("site")
    done = wmlib("book", "claim", "--out", out)
    assert done.returncode == 0, done.stderr
    return out / "html"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=quiet)


@pytest.fixture
def visit(site, browser):
    """Opens pages, and fails on any error or any request that is not for a local file."""
    problems, context = [], browser.new_context(offline=True, reduced_motion="reduce")
    page = context.new_page()
    page.on("pageerror", lambda error: problems.append((page.url, error)))
    page.on("console", lambda m: m.type == "error" and problems.append((page.url, m.text)))
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or problems.append(r.url))

    def open_page(name, width=1400):
        page.set_viewport_size({"width": width, "height": 800})
        page.goto((site / name).with_suffix(".html").as_uri())
        expect(page.locator(".wm-live:not(:has(canvas))")).to_have_count(0)
        return page

    yield open_page
    context.close()
    assert problems == []


def test_every_page_is_whole_light_and_never_clipped(site, visit):
    pages = sorted((site / "book").rglob("*.html"))
    assert len(pages) > len(all_chapters())
    for path in pages:
        page = visit(path, width=375)
        assert path.stat().st_size < 1.5e6, path
        assert page.evaluate(CLIPPED) == [], path
        page.set_viewport_size({"width": 1400, "height": 800})
        assert page.evaluate(CLIPPED) == [], path
        # 9-point labels are 10 pixels high when a figure of this width shrinks to a phone's.
        widths = page.eval_on_selector_all("figure img", "all => all.map(x => x.naturalWidth)")
        assert max(widths, default=0) <= 4.25 * DPI, path
        assert page.locator("article img:not([alt]), article img[alt='']").count() == 0, path
        text = page.locator("article").inner_text()
        assert not any(raw in text for raw in ("\\pi", "$$", "{cite", "Box(children")), path
        for link in set(page.eval_on_selector_all("a[href]", "all => all.map(a => a.href)")):
            parts = urlsplit(link)
            if parts.scheme == "file":
                target = Path(url2pathname(parts.path))
                assert target.is_file(), (path, link)
                assert not parts.fragment or f'id="{parts.fragment}"' in target.read_text("utf-8")


def test_every_chapter_offers_its_notebook(site):
    for chapter in all_chapters():
        assert f"_sources/{chapter.file}.ipynb" in (site / f"{chapter.file}.html").read_text(
            "utf-8"
        )


def test_equations_are_drawn(visit):
    formula = visit("book/lattice/claim").locator("math[display=block] msup").first
    base, power = (part.bounding_box() for part in formula.locator("> *").all())
    assert power["height"] < base["height"]
    assert power["y"] < base["y"]


def shown(canvas):
    return np.reshape(canvas.evaluate(PIXELS), (32, 32, 4))[..., :3]


def test_the_player_shows_the_librarys_frames_and_their_differences(visit):
    page, run = visit("book/lattice/scenarios"), lattice.Study().run("V2", "slit")
    made, truth = run.frames[0, 7].astype(int), run.scene.truth[0, 7]
    page.get_by_label("Scenario", exact=False).and_(page.locator("select")).select_option("slit")
    film = page.locator("wm-player").first  # the exercise has another
    film.locator("input.frame").focus()
    for _ in range(7):
        page.keyboard.press("ArrowRight")
    canvas = film.locator(".panel", has_text="mosaic, V2").locator("canvas")
    assert np.abs(shown(canvas) - 255 * SMOKE(made / 64)[..., :3]).max() <= 1
    film.get_by_label("Difference from truth").press("Space")
    assert np.abs(shown(canvas) - 255 * DIFFERENCE(0.5 + (made - truth) / 64)[..., :3]).max() <= 1


def test_a_film_plays_by_itself_unless_motion_is_reduced(visit):
    page = visit("book/intro")
    film = page.locator("wm-player").first
    expect(film.locator("button")).to_have_text("Play")
    film.locator("button").press("Enter")
    expect(film.locator("output")).not_to_have_text("0")
    page.emulate_media(reduced_motion="no-preference")
    expect(visit("book/intro").locator("wm-player output").first).not_to_have_text("0")


def test_pointing_at_a_block_names_its_example(visit):
    page, source = visit("book/lattice/p10_attribution"), lattice.Study().attribution
    canvas = page.locator("wm-inspector canvas").first
    unit = canvas.bounding_box()["width"] / 32
    canvas.hover(position={"x": 6.5 * unit, "y": 9.5 * unit})
    canvas.press("ArrowRight")
    video, frame, row, column, _, _, crowd = (x[0, 3, 9, 7] for x in vars(source).values())
    text = page.locator("wm-inspector p").inner_text()
    assert f"video {video}, frame {frame}, row {row}, column {column}." in text
    assert text.endswith(f"crowd is {crowd:,}.")


def test_a_click_pins_a_block(visit):
    page = visit("book/lattice/p10_attribution")
    canvas = page.locator("wm-inspector canvas").first
    unit = canvas.bounding_box()["width"] / 32
    canvas.click(position={"x": 6.5 * unit, "y": 9.5 * unit})
    canvas.hover(position={"x": 20.5 * unit, "y": 20.5 * unit})
    expect(page.locator("wm-inspector p")).to_contain_text("Row 9, column 6 ")


def test_a_tapped_block_is_answered_in_view_and_outlasts_a_swipe(site, browser):
    with browser.new_context(offline=True, has_touch=True, viewport=PHONE) as context:
        page = context.new_page()
        page.goto((site / "book/lattice/p10_attribution.html").as_uri())
        canvas, answer = (page.locator(f"wm-inspector {x}").first for x in ("canvas", "p"))
        canvas.evaluate("x => x.scrollIntoView({block: 'center', behavior: 'instant'})")
        box = canvas.bounding_box()
        x, y = box["x"] + 6.5 * box["width"] / 32, box["y"] + 25.5 * box["width"] / 32
        page.touchscreen.tap(x, y)
        expect(answer).to_contain_text("Row 25, column 6 ")
        expect(answer).to_be_in_viewport()
        finger = context.new_cdp_session(page)
        for n, kind in enumerate(["touchStart", *["touchMove"] * 8, "touchEnd"]):
            points = [] if kind == "touchEnd" else [{"x": x + 50, "y": y - 10 * n}]
            finger.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        expect(answer).to_contain_text("Row 25, column 6 ")


@pytest.mark.parametrize("name", ["lattice/p11_learned_rule", "ball/repaint"])
def test_controls_and_film_agree_after_back(visit, name):
    def state():
        canvases = film.locator("canvas").all()
        return choice.input_value(), [canvas.evaluate(PIXELS) for canvas in canvases]

    page = visit(f"book/{name}")
    film = page.locator("wm-player", has=page.locator(".choice")).first
    choice = film.locator(".choice")
    states = [state()]
    choice.press("End")
    states.append(state())
    assert states[0][0] != states[1][0]
    page.locator("a.right-next").click()
    page.go_back()
    page.wait_for_timeout(300)  # a browser restores its controls after the page has loaded
    assert state() in states


def test_a_notebook_is_saved_from_a_site_on_disk(site, visit):
    page = visit("book/lattice/world")
    with page.expect_download() as saved:
        page.locator("a.btn-download-source-button").dispatch_event("click")
    assert saved.value.suggested_filename == "world.ipynb"
    assert (
        saved.value.path().read_bytes() == (site / "_sources/book/lattice/world.ipynb").read_bytes()
    )
    assert "%pip install" in saved.value.path().read_text("utf-8")
    with page.expect_download() as saved:
        page.get_by_role("link", name="the book's source").click()
    with zipfile.ZipFile(saved.value.path()) as archive:
        assert "wmlib-source/pyproject.toml" in archive.namelist()


def search(visit, query):
    """The links of a search's results."""
    page = visit("search")
    page.goto(f"{page.url}?{urlencode({'q': query})}")
    expect(page.locator(".search-summary")).to_contain_text("Search finished")
    return page.locator("#search-results li > a")


@pytest.mark.parametrize(
    ("query", "term"),
    [
        ("mosaic", "mosaic"),
        ("varied network", "varied network"),
        ("W′", "guessed world"),
        ("w'", "guessed world"),
        ("V1", "recall"),
    ],
)
def test_a_search_puts_the_definition_first_and_once(visit, query, term):
    results = search(visit, query)
    expect(results.first).to_contain_text(f"Glossary > {term}")
    assert results.all_inner_texts().count(results.first.inner_text()) == 1


def test_a_hit_opens_at_its_passage(visit):
    hit = search(visit, "bgolly programs").filter(has_text="Reproducing")
    hit.click()
    expect(hit.page.locator("article p", has_text="bgolly")).to_be_in_viewport()
    expect(hit.page.locator("article h1")).not_to_be_in_viewport()


def test_a_page_in_dark_mode_prints_in_the_light_palette(visit):
    def ink():
        parts = page.locator("article :is(.wm-shade, td, .panel span, figcaption)")
        return set(parts.evaluate_all("all => all.map(x => getComputedStyle(x).color)"))

    page = visit("book/beyond/report_card")
    light = ink()
    page.evaluate("localStorage.mode = localStorage.theme = 'dark'")
    visit("book/beyond/report_card")
    dark = ink()
    assert not light & dark

    page.emulate_media(media="print")
    expect(page.locator("html")).to_have_attribute("data-theme", "light")
    assert ink() == light
    cell = Image.open(
        io.BytesIO(page.locator(".wm-shade:visible", has_text="✓").first.screenshot())
    )
    darkest, lightest = cell.convert("L").getextrema()
    assert darkest < 100 and lightest > 200
    page.emulate_media(media="screen")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")

    # Real printing sends events of its own.
    page.emulate_media(media="null")
    remember = "() => window.printed = document.documentElement.dataset.theme"
    page.evaluate(f"addEventListener('beforeprint', {remember})")
    page.pdf(page_ranges="1")
    assert page.evaluate("printed") == "light"
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")


def test_a_printed_film_names_only_the_scale_that_it_shows(visit):
    page = visit("book/lattice/scenarios")
    film = page.locator("wm-player").first
    option = film.get_by_text("Difference from truth")
    page.emulate_media(media="print")
    expect(option).to_be_hidden()
    expect(film.get_by_text("64 particles")).to_be_visible()
    page.emulate_media(media="screen")
    option.click()
    page.emulate_media(media="print")
    expect(option).to_be_visible()


def test_a_player_that_is_parsed_slowly_leaves_no_poster(browser):
    film = player({"gas": np.zeros((2, 4, 4))}, "", "Nothing.")
    before, tag, after = film.partition("<img")
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        # The first player defines the element. The second's poster comes after a pause.
        page.evaluate("text => { document.open(); document.write(text); }", film + before)
        page.wait_for_timeout(500)
        page.evaluate("text => { document.write(text); document.close(); }", tag + after)
        expect(page.locator("wm-player canvas")).to_have_count(2)
        expect(page.locator("wm-player img")).to_have_count(0)


def test_the_report_cards_column_names_stay_in_view_on_a_phone(visit):
    page = visit("book/beyond/report_card", width=375)
    card = page.locator(".wm-table:has(.wm-shade):visible").first
    card.locator("tr").last.evaluate(
        "x => x.scrollIntoView({block: 'center', behavior: 'instant'})"
    )
    expect(card.locator("tbody tr").first).not_to_be_in_viewport()
    name = card.locator("th").last
    expect(name).to_be_in_viewport(ratio=1)
    bar = page.locator(".bd-header-article").bounding_box()
    assert name.bounding_box()["y"] >= bar["y"] + bar["height"]


GAPS_BETWEEN_HEADERS = """table => {
    const boxes = [...table.querySelectorAll("thead th")].slice(1).map(header => {
        const text = document.createRange();
        text.selectNodeContents(header);
        return text.getBoundingClientRect();
    });
    return boxes.slice(1).map((box, i) => box.left - boxes[i].right);
}"""


@pytest.mark.parametrize("name", ["audit", "ball_and_gas", "report_card"])
def test_no_headers_run_together_on_a_desktop(visit, name):
    page = visit(f"book/beyond/{name}")
    page.locator("details").evaluate_all("all => all.forEach(fold => fold.open = true)")
    gaps = [
        gap for x in page.locator("article table").all() for gap in x.evaluate(GAPS_BETWEEN_HEADERS)
    ]
    assert min(gaps) >= 6


def test_a_solution_is_folded_under_its_own_name(visit):
    solution = visit("book/beyond/walls").locator(".cell.tag_solution").first
    expect(solution.locator(".cell_output")).to_be_hidden()
    solution.get_by_text("Show the solution").click()
    expect(solution.locator(".cell_output")).to_be_visible()


def violations(page):
    """What the axe accessibility checker finds, with every fold open."""
    from axe_playwright_python.sync_playwright import Axe

    page.locator("details").evaluate_all("all => all.forEach(fold => fold.open = true)")
    # A fold fades in, and its text would be judged while it is still faint.
    page.evaluate("document.getAnimations().forEach(animation => animation.finish())")
    options = {"preload": False}  # it would fetch the style sheets, which file:// forbids
    found = Axe().run(page, options=options).response["violations"]
    return [(rule["id"], node["html"][:100]) for rule in found for node in rule["nodes"]]


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("name", ["beyond/walls", "beyond/report_card"])
def test_axe_finds_nothing_in_a_chapter(visit, name, scheme):
    visit("search").emulate_media(color_scheme=scheme)
    assert violations(visit(f"book/{name}")) == []


def test_axe_finds_nothing_in_an_audits_report(visit, tmp_path):
    (tmp_path / "still.py").write_text(
        "class Still:\n    def predict(self, history, rng):\n        return history[:, -1]\n"
    )
    done = wmlib("audit", "lattice", "still.py:Still", "--out", "report.html", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    page = visit(tmp_path / "report")
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        assert violations(page) == []
    page.evaluate("document.body.append(new Image(9, 9))")
    assert "image-alt" in dict(violations(page))


def test_jupyterlab_shows_no_raw_markup(browser, tmp_path):
    copy_of(tmp_path, "book")
    token, runtime = secrets.token_hex(), tmp_path / "runtime"
    folders = {f"JUPYTER{x}_DIR": str(runtime) for x in ("_RUNTIME", "_CONFIG", "LAB_WORKSPACES")}
    (settings := runtime / "lab/user-settings/@jupyterlab/notebook-extension").mkdir(parents=True)
    (settings / "tracker.jupyterlab-settings").write_text('{"windowingMode": "none"}')
    lab = f"-m jupyterlab --no-browser --allow-root --ip=127.0.0.1 --IdentityProvider.token={token}"
    offline = "--LabApp.news_url=None --LabApp.extension_manager=readonly"
    with (
        killed_once(
            lambda: any(runtime.glob("jpserver-*.html")),
            *f"{lab} {offline}".split(),
            cwd=tmp_path,
            env=os.environ | folders,
        ),
        browser.new_context() as context,
    ):
        url, page = (
            json.loads(next(runtime.glob("jpserver-*.json")).read_text())["url"],
            context.new_page(),
        )
        for name, words in {
            "ball/world": "def _rebound",
            "lattice/claim": "Israeli and Goldenfeld",
            "beyond/report_card": "✓",
        }.items():
            page.goto(f"{url}lab/tree/book/{name}.ipynb?token={token}&reset")
            notebook = page.locator(".jp-Notebook:visible")
            expect(notebook).to_contain_text(words, timeout=60_000)
            text = " ".join(notebook.locator(".jp-RenderedHTMLCommon").all_inner_texts())
            assert not any(raw in text for raw in (":pyobject:", "{cite", ":::", "{ref", "<HTML>"))
        shaded = notebook.locator(".wm-shade", has_text="✓").first
        expect(shaded).not_to_have_css("background-color", "rgba(0, 0, 0, 0)")

        page.goto(f"{url}lab/tree/book/beyond/walls.ipynb?token={token}&reset")
        expect(notebook.locator(".jp-InputPlaceholder").first).to_be_attached(timeout=60_000)
        expect(notebook.locator(".jp-OutputPlaceholder").first).to_be_attached()

        page.goto(f"{url}lab/tree/book/lattice/p01_laws.ipynb?token={token}&reset")
        notebook.get_by_role("link", name="Hutton").click(timeout=60_000)
        entry = page.locator(".jp-MarkdownViewer p", has_text="The HPP rule for Golly")
        expect(entry).to_be_in_viewport(timeout=60_000)


def test_the_phone_menu_and_the_search_work(visit):
    page = visit("book/intro", width=375)
    page.locator("button.primary-toggle:visible").click()
    page.get_by_role("link", name="The scoreboard", exact=True).first.click()
    expect(page.locator("article h1")).to_contain_text("The scoreboard")
    page.go_back()
    expect(
        page.get_by_role("link", name="The scoreboard", exact=True).first
    ).not_to_be_in_viewport()
    page.locator("button.search-button:visible").first.click()
    page.keyboard.type("Golly")
    page.keyboard.press("Enter")
    expect(page.locator("#search-results a", has_text="P1.").first).to_be_visible()


def test_dragging_the_colour_changes_the_dream_and_not_the_blind_control(visit):
    film = visit("book/ball/repaint").locator("wm-player", has_text="Ball's colour")
    film.locator("input.frame").press("End")
    dreams = {}
    for key, mass in (("Home", "mass 0.50"), ("End", "mass 2.00")):
        film.locator("input.choice").press(key)
        expect(film.locator("output").first).to_have_text(mass)
        panels = [canvas.evaluate(PIXELS) for canvas in film.locator("canvas").all()]
        dreams[key] = np.reshape(panels, (3, 64, 64, 4))[..., :3].astype(np.uint8)
    light, heavy = (ball.apparent_mass(frames) for frames in dreams.values())
    moved = np.linalg.norm(np.subtract(*map(ball.centroid, dreams.values())), axis=1)
    assert (light[:2] < 0.9).all()  # the law, then rnn
    assert (heavy[:2] > 1.1).all()
    assert moved[2] < 0.01 < 0.1 < moved[:2].min()


def test_outputs_take_the_dark_theme(visit):
    page = visit("book/lattice/scoreboard")
    page.emulate_media(color_scheme="dark")
    card = visit("book/lattice/scoreboard").locator(".text_html").first
    expect(card).to_have_css("background-color", "rgba(0, 0, 0, 0)")
