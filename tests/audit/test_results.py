"""What a paper needs."""

import csv
import json
import re
import shlex
from dataclasses import replace

import av
import nbformat
import numpy as np
import pytest
from PIL import Image
from scipy import stats

from tests.audit.gas_impostors import Law
from tests.programs import ROOT, python, wmlib
from wmlib import ball
from wmlib.audit import audit_ball, audit_lattice, compare
from wmlib.errors import InputError
from wmlib.figures import player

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
    assert (
        list(ours) == list(theirs) == ["protocol", "world", "model", "seed", "episodes", "checks"]
    )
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
def test_the_tutorial_runs_as_it_is_copied(tmp_path):
    cells = nbformat.read(ROOT / "book/beyond/audit.ipynb", 4).cells
    text = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    (tmp_path / "blur.py").write_text(next(x.source for x in cells if "class Blur" in x.source))
    (tmp_path / "unet.py").write_text(script := re.search("```python(.*?)```", text, re.S)[1])
    assert "wmlib" not in script
    for line in "".join(re.findall("```bash\n(.*?)```", text, re.S)).splitlines():
        words = shlex.split(line.replace("do.py", "-m wmlib"), comments=True)
        done = python(*words[1:], cwd=tmp_path)
        assert words[0] == "python" and done.returncode == 0, done.stderr
    found = compare(tmp_path / "unet.json", tmp_path / "blur.json")["checks"]
    assert (found["moving"]["better"], found["conservation"]["better"]) == ("first", "second")
