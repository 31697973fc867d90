"""What a paper needs."""

import csv
import json
import re
import shlex
import shutil
from dataclasses import replace
from importlib.metadata import version

import av
import nbformat
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright
from scipy import stats

from tests.programs import ROOT, python, wmlib
from wmbook.experiments.lattice.impostors import Backward, Law
from wmlib import ball
from wmlib.audit import Audit, Check, audit_ball, audit_lattice, compare, prompts
from wmlib.errors import InputError
from wmlib.figures import player

RELEASED = ROOT / "tests" / "released"
NAME = r"=<script>alert(1)</script> 5% a_b \input{x}"


@pytest.fixture(scope="module")
def still():
    return audit_ball(ball.Frozen, episodes=20, name=NAME)


def test_a_name_stays_text_in_every_format(still, tmp_path):
    for suffix in ("html", "json", "csv", "tex") * 2:  # a result may replace a result
        still.save(tmp_path / f"a.{suffix}")
    page, record, rows, latex = (
        (tmp_path / f"a.{x}").read_text("utf-8") for x in ("html", "json", "csv", "tex")
    )
    assert "<script>alert" not in page and "&lt;script&gt;alert(1)" in page and "<wm-player" in page
    assert json.loads(record)["model"] == NAME
    assert [row["model"] for row in csv.DictReader(rows.splitlines())] == [f"'{NAME}"] * 10
    assert r"5\% a\_b \textbackslash{}input\{x\}" in latex and latex.isascii()


def test_both_worlds_have_one_layout(still):
    ours, theirs = still.as_json(), audit_lattice(Law(), episodes=20, checks="hole").as_json()
    assert list(ours) == list(theirs)
    assert list(ours)[:6] == ["protocol", "world", "model", "seed", "episodes", "checks"]
    assert list(ours["checks"]["speed"]) == list(theirs["checks"]["past"])


def test_a_comparison_is_scipys_paired_test(still, tmp_path):
    moving = audit_ball(ball.Simulator, episodes=20, checks="horizon")
    for name, report in {"a.json": still, "b.json": moving}.items():
        report.save(tmp_path / name)
    found = json.loads(wmlib("compare", "a.json", "b.json", "--json", cwd=tmp_path).stdout)[
        "checks"
    ]
    pair = (x.checks["horizon"].values for x in (still, moving))
    ends = stats.ttest_rel(*pair).confidence_interval()
    assert list(found) == ["horizon"] and found["horizon"]["better"] == "second"
    assert (found["horizon"]["low"], found["horizon"]["high"]) == pytest.approx(tuple(ends))


def test_a_result_opens_as_it_was_saved_with_its_version_and_arguments(tmp_path):
    report = audit_ball(ball.Simulator, episodes=20, checks="walls", arguments={"world": "v1"})
    report.save(tmp_path / "a.json")
    assert Audit.load(tmp_path / "a.json") == report
    assert (report.version, report.arguments) == (version("wmlib"), {"world": "v1"})


@pytest.mark.parametrize("text", ["", "[]", '{"protocol": 2}', '{"models": []}'])
def test_a_file_that_is_no_result_is_refused(tmp_path, text):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(InputError, match=r"a\.json is not a result"):
        compare(tmp_path / "a.json")


def test_released_results_open_and_compare_with_their_kind(still, tmp_path):
    paths = [RELEASED / f"ball_{name}_protocol_1.json" for name in ("simulator", "frozen")]
    stored = [json.loads(path.read_text())["checks"] for path in paths]
    old = Audit.load(paths[1])
    for name, fields in stored[1].items():
        assert fields.items() <= old.as_json()["checks"][name].items()
    assert "Protocol 1" in str(old) and "horizon" in old._repr_html_()
    found = compare(*paths)
    gap = stored[0]["horizon"]["value"] - stored[1]["horizon"]["value"]
    assert (found["protocol"], found["checks"]["horizon"]["difference"]) == (1, pytest.approx(gap))
    with pytest.raises(InputError, match="differ in protocol"):
        compare(paths[0], still)


@pytest.mark.parametrize("world", ["ball", "lattice"])
def test_a_released_export_is_scored_under_todays_protocol(tmp_path, world):
    shutil.unpack_archive(RELEASED / f"{world}_export_protocol_1.zip", tmp_path)
    for name, question in prompts(world, episodes=20).items():
        prompt = np.load(tmp_path / "prompts" / f"{name}.npz")
        assert np.array_equal(prompt["frames"], question.frames)
        if world == "ball":
            made = ball.Simulator().dream(prompt["frames"], prompt["actions"])
        else:
            model = Backward() if name == "haze" else Law()
            made = model.rollout(prompt["frames"], int(prompt["steps"]), None)
        np.savez(tmp_path / "answers" / f"{name}.npz", frames=made)
    report = (audit_ball if world == "ball" else audit_lattice)(tmp_path)
    assert report.protocol == 2 and {x.verdict for x in report.checks.values()} == {"pass"}


def with_horizon(report, name, value):
    horizon = replace(report.checks["horizon"], value=value)
    return replace(report, model=name, checks={"horizon": horizon})


def test_results_of_one_name_are_pooled_as_seeds(still):
    runs = [with_horizon(still, *run) for run in (("a", 10), ("b", 5), ("a", 20), ("a", 60))]
    assert [model["name"] for model in compare(*runs)["models"]] == ["a", "b", "a", "a"]
    pooled = compare(*runs, pool=True)
    first = pooled["models"][0]
    cell = first["checks"]["horizon"]
    assert (first["results"], cell["value"], cell["low"], cell["high"]) == (3, 30, 10, 60)
    assert "30.0 (10.0 to 60.0) 0 of 3 pass" in str(pooled) and "<table" in pooled._repr_html_()
    with pytest.raises(InputError, match="differ in seed"):
        compare(*runs[:3], replace(runs[3], seed=1), pool=True)


def test_a_comparison_keeps_a_name_as_text_and_replaces_no_audit(still, tmp_path):
    found = compare(still, still, still)
    for suffix in ("html", "json", "csv", "tex"):
        still.save(tmp_path / f"audit.{suffix}")
        with pytest.raises(InputError, match="is not a comparison"):
            found.save(tmp_path / f"audit.{suffix}")
        for _ in range(2):
            found.save(tmp_path / f"a.{suffix}")
    assert json.loads((tmp_path / "a.json").read_text()) == found
    assert "<script>" not in (tmp_path / "a.html").read_text("utf-8")
    assert r"\input" not in (tmp_path / "a.tex").read_text("ascii")
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text("utf-8").splitlines()))
    assert [row["model"] for row in rows] == [f"'{NAME}"] * 3
    assert float(rows[0]["horizon_value"]) == still.checks["horizon"].value


def test_a_comparison_never_prefers_a_model_for_losing_episodes(still):
    heading = still.checks["heading"]
    lossy = replace(heading, values=[0.0, 0.0, *[None] * (heading.n - 2)], value=0.0, lost=0.9)
    found = compare(replace(still, checks={"heading": lossy}), still)
    assert found["checks"]["heading"]["better"] == "second" and "90.0% lost" in str(found)


def brightness(answer):
    return answer.readings["frames"].mean(axis=(2, 3, 4))


MINE = Check("glow", "the mean pixel", ("flight",), brightness, "<=", 50, question="<b>Dark?")


def test_a_readers_own_check_is_scored_and_marked_as_theirs():
    report = audit_ball(ball.Frozen, episodes=20, checks=["heading", MINE])
    glow = report.checks["glow"]
    assert glow.value == pytest.approx(prompts("ball", 0, 20)["flight"].frames[:, -1].mean())
    assert (glow.verdict, glow.own, len(glow.by_frame)) == ("pass", True, 6)
    assert report.checks["heading"].verdict == "fail" and not report.checks["heading"].own
    assert "glow (yours)" in str(report) and "(your own check): &lt;b&gt;" in report._repr_html_()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"name": "speed"}, "no other check has"),
        ({"prompts": ("flihgt",)}, "Did you mean 'flight'"),
        ({"prompts": "flight"}, "tuple of names"),
        ({"needs": "<"}, "Unknown comparison"),
        ({"score": lambda answer: 1.0}, r"must be \(episodes,\)"),
    ],
)
def test_a_faulty_check_is_refused_before_the_model_is_made(change, cause):
    with pytest.raises(InputError, match=cause):
        audit_ball(lambda: 1 / 0, episodes=20, checks=replace(MINE, **change))


def test_results_of_another_seed_or_protocol_are_never_paired(still, tmp_path):
    (tmp_path / "old.json").write_text(json.dumps(still.as_json() | {"protocol": 0}))
    for other, key in ((replace(still, seed=1), "seed"), (tmp_path / "old.json", "protocol")):
        with pytest.raises(InputError, match=f"differ in {key}"):
            compare(still, other)


def test_any_film_is_saved_whole_and_overwrites_nothing(still, tmp_path):
    first = next(x.film for x in still.checks.values() if x.verdict == "fail")
    counts = player({"a": np.arange(5 * 7 * 9).reshape(5, 7, 9) / 5}, "", "")
    for name, source, frames in (("a", counts, 5), ("b", still, len(next(iter(first.values()))))):
        source.save(tmp_path / f"{name}.gif")
        source.save(tmp_path / f"{name}.mp4")
        with Image.open(tmp_path / f"{name}.gif") as gif, av.open(tmp_path / f"{name}.mp4") as mp4:
            assert gif.n_frames == len(list(mp4.decode(video=0))) == frames
        with pytest.raises(InputError, match="exists"):
            source.save(tmp_path / f"{name}.gif")


@pytest.mark.full
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_the_report_names_its_columns_on_a_phone_and_prints_light(still, tmp_path):
    still.save(tmp_path / "a.html")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 375, "height": 700}, color_scheme="dark")
        page.goto((tmp_path / "a.html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        last_row = page.locator("tbody").first.locator("tr").last.locator("td")
        names = last_row.evaluate_all("x => x.map(y => getComputedStyle(y, ':before').content)")
        assert names == [f'"{x}"' for x in ("Verdict", "Figure", "Needs", "n", "Best", "Impostor")]
        ink = "getComputedStyle(document.querySelector('td')).color"
        assert page.evaluate(ink) == "rgb(255, 255, 255)"
        page.emulate_media(media="print")
        assert page.evaluate(ink) == "rgb(0, 0, 0)"


def follow_tutorial(folder, name):
    """Save the script that the tutorial calls `name`, and run the commands that go with it."""
    cells = nbformat.read(ROOT / "book/beyond/audit.ipynb", 4).cells
    (text,) = (cell.source for cell in cells if f"Save it as `{name}`" in cell.source)
    script = re.search("```python(.*?)```", text, re.S)[1]
    assert "wmlib" not in script
    (folder / name).write_text(script, "utf-8")
    (folder / "blur.py").write_text(next(x.source for x in cells if "class Blur" in x.source))
    for line in "".join(re.findall("```bash\n(.*?)```", text, re.S)).splitlines():
        words = shlex.split(line.replace("do.py", "-m wmlib"), comments=True)
        done = python(*words[1:], cwd=folder)
        assert words[0] == "python" and done.returncode == 0, done.stderr


@pytest.mark.full
def test_the_tutorial_runs_as_it_is_copied(tmp_path):
    follow_tutorial(tmp_path, "unet.py")
    found = compare(tmp_path / "unet.json", tmp_path / "blur.json")["checks"]
    assert (found["moving"]["better"], found["conservation"]["better"]) == ("first", "second")


@pytest.mark.full
def test_the_tutorials_model_with_no_decoder_is_better_late_than_early(tmp_path):
    follow_tutorial(tmp_path, "jepa.py")
    found = compare(tmp_path / "late.json", tmp_path / "early.json")
    assert found["instrument"] == "latents"
    for name in ("heading", "actions", "horizon"):
        assert found["checks"][name]["better"] == "first"
