import json
import os
from dataclasses import asdict

import numpy as np
import pytest
import torch

from tests.programs import python, wmlib
from wmlib import ball, lattice
from wmlib.audit import audit_ball, audit_lattice, foreign
from wmlib.audit.adapters import LatticeAdapter
from wmlib.audit.report import OPENING
from wmlib.errors import InputError
from wmlib.lattice import rivals
from wmlib.lattice.card import card
from wmlib.lattice.experiments import weights
from wmlib.lattice.models import Mosaic, Recall


@pytest.fixture(scope="module")
def study():
    return rivals.add_rivals(lattice.Study())


def audited(study, kind):
    """The reader's card, as `audit_lattice` makes it, without the book's beside it."""
    both = (
        LatticeAdapter(kind, videos, 0, "videos")
        for videos in (study.videos, study.videos[:, ::-1])
    )
    study.add("mine", *both)
    return card(study, "mine")


def written(predict):
    return type(
        "Mine", (), {"fit": lambda self, videos: None, "predict": lambda self, h, rng: predict(h)}
    )


def two_frame(model):
    class Ours:
        def fit(self, videos):
            self.model = model(videos)

        def predict(self, history, rng):
            pair = tuple(history[:, t].astype(np.uint8) for t in (-2, -1))
            return self.model.step(pair, rng)[0][1]

    return Ours


def assert_close(a, b, tolerance):
    a, b = asdict(a), asdict(b)
    for scene, values in a.pop("correlation").items():
        assert values == pytest.approx(b["correlation"][scene], abs=tolerance)
    assert a == pytest.approx({key: b[key] for key in a}, abs=tolerance)


def test_recall_gives_the_books_figures(study):
    assert audited(study, two_frame(Recall)) == card(study, "V1")


def test_the_mosaic_gives_the_books_figures_within_sampling_error(study):
    mine, book = audited(study, two_frame(Mosaic)), card(study, "V2")
    for scene in ("replay", "held_out"):
        assert mine.correlation[scene] == pytest.approx(book.correlation[scene], abs=0.06)
    assert mine.histogram_distance == pytest.approx(book.histogram_distance, abs=0.02)
    assert mine.total_drift == pytest.approx(book.total_drift, abs=0.04)
    assert mine.effect_correlation == pytest.approx(book.effect_correlation, abs=0.06)


def test_the_network_gives_the_books_figures(study):
    nets = iter([weights.load()[name] for name in ("network", "networkb")])

    class Ours:
        def fit(self, videos):
            self.cell = next(nets).module

        @torch.no_grad()
        def predict(self, history, rng):
            frames = torch.from_numpy(history)
            if frames.shape[1] == 2:
                self.hidden = self.cell(frames[:, :1], torch.zeros(len(frames), 15, 32, 32))[1]
            frame, self.hidden = self.cell(frames[:, -1:], self.hidden)
            return frame[:, 0]

    assert_close(audited(study, Ours), card(study, "network"), 1e-3)


def test_a_leak_is_exposed(study):
    assert audited(study, written(lambda h: h[:, -1])).total_drift == 0
    leaky = audited(study, written(lambda h: 0.99 * h[:, -1]))
    assert leaky.total_drift == pytest.approx(1 - 0.99**28, abs=1e-4)


def test_ignoring_an_edit_is_exposed(study):
    assert audited(study, written(lambda h: h[:, -1])).deficit_kept == 1
    deaf = audited(study, written(lambda h: h[:, 1]))
    assert deaf.deficit_kept == deaf.effect_correlation == 0


def test_an_empty_film_has_no_deficit_to_keep(study):
    empty = audited(study, written(lambda h: 0 * h[:, -1]))
    assert empty.deficit_kept is None
    assert empty.flat_frames == 42 * 28


def vandal(history):
    frame = history[:, -1].copy()
    history[:] = 0
    return frame


@pytest.mark.parametrize(
    ("plain", "variant"),
    [
        (np.float32, lambda h: torch.tensor(h[:, -1], requires_grad=True)),
        (np.float32, lambda h: h[:, -1].astype(float).tolist()),
        (np.float32, lambda h: torch.tensor(h[:, -1]).half()),
        (np.float32, vandal),
        (np.uint8, lambda h: torch.tensor(h[:, -1]).long()),
    ],
)
def test_outputs_as_people_write_them_give_the_plain_result(study, plain, variant):
    assert audited(study, written(variant)) == audited(
        study, written(lambda h: h[:, -1].astype(plain))
    )


def test_a_model_cannot_spoil_the_training_videos(study):
    kind = written(lambda h: h[:, -1])
    kind.fit = lambda self, videos: videos.fill(0)
    audited(study, kind)
    assert np.array_equal(study.videos, lattice.Study().videos)


def test_twins_share_random_numbers_even_from_the_global_generator(study):
    noisy = written(lambda h: h[:, -1] + np.random.normal(size=h[:, -1].shape))  # noqa: NPY002
    assert audited(study, noisy).deficit_kept == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(
    ("predict", "cause"),
    [
        (lambda h: h[0, -1], r"replay, at frame 2: .* shape \(20, 32, 32\) \(got \(32, 32\)\)"),
        (lambda h: h[:, -1] * (np.nan if h.shape[:2] == (1, 7) else 1), "word, at frame 7: .* nan"),
        (lambda h: h[:, -1] * (1 / (5 - h.shape[1])), "replay, at frame 5: ZeroDivisionError"),
        (lambda h: None, "must return numbers .got NoneType"),
        (lambda h: exit(0), "SystemExit"),
    ],
)
def test_a_fault_is_reported_with_its_scenario_and_frame(predict, cause):
    with pytest.raises(InputError, match=cause):
        audit_lattice(written(predict))


def test_the_command_survives_printing_and_keeps_a_name_as_text(tmp_path):
    folder = tmp_path / "my models é"
    folder.mkdir()
    (folder / "neighbour.py").write_text("RATE = 0.99")
    (folder / "model.py").write_text(
        "import os\nfrom neighbour import RATE\nprint('importing')\n"
        "class Mine:\n"
        "    def fit(self, videos): os.write(1, b'fitting')\n"
        "    def predict(self, history, rng): print('step'); return RATE * history[:, -1]\n"
        "Mine.__name__ = '<script>alert(1)</script>'\n"
    )
    report = tmp_path / "report.html"
    done = wmlib("audit", "lattice", f"{folder}/model.py:Mine", "--json", "--out", report)
    found = json.loads(done.stdout)
    assert found["total_drift"] == pytest.approx(1 - 0.99**28, abs=1e-4)
    assert [len(values) for values in found["correlation"].values()] == [30] * 4
    assert found["book"]["W"]["total_drift"] == 0
    page = report.read_text("utf-8")
    assert page.startswith(OPENING)
    assert "<script>alert" not in page
    assert "&lt;script&gt;alert(1)" in page
    assert "<wm-player" in page


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["model.py"], "FILE.py:NAME"),
        (["other.py:Mine"], "no file other.py"),
        (["model.py:Mien"], "Did you mean 'Mine'"),
        (["model.py:Mine"], "needs a method `fit`"),
        (["model.py:Mine", "--out", "notes.html"], "not an audit report"),
        (["model.py:Mine", "--out", "notes.html/report.html"], "cannot be made"),
    ],
)
def test_bad_arguments_are_refused(tmp_path, arguments, cause):
    (tmp_path / "model.py").write_text("class Mine: pass")
    (tmp_path / "notes.html").write_text("mine")
    done = wmlib("audit", "lattice", *arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
    assert (tmp_path / "notes.html").read_text() == "mine"


def test_a_file_saved_on_windows_is_read(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "é.py").write_text("class Mine:\n    name = 'é'\n", "utf-8-sig", newline="\r\n")
    assert foreign.load("~/é.py:Mine").name == "é"


def test_an_edit_within_one_second_is_audited(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.dont_write_bytecode", False)
    file = tmp_path / "model.py"
    for rate in (0.98, 0.99):
        file.write_text(f"class Mine: rate = {rate}")
        os.utime(file, (0, 0))
        assert foreign.load(f"{file}:Mine").rate == rate


def test_two_models_do_not_share_neighbours_of_one_name(tmp_path):
    for name in ("first", "second"):
        (tmp_path / name / "layers").mkdir(parents=True)
        for file in ("network.py", "layers/cell.py"):
            (tmp_path / name / file).write_text(f"NAME = {name!r}")
        (tmp_path / name / "model.py").write_text(
            "import network, layers.cell\nclass Mine: names = network.NAME, layers.cell.NAME"
        )
        assert foreign.load(f"{tmp_path / name}/model.py:Mine").names == (name, name)


@pytest.mark.full
def test_a_model_that_imports_torch_late_is_seeded():
    done = python(
        "-c",
        "from wmlib.audit import foreign\n"
        "class Late:\n"
        "    def __init__(self): import torch; print(torch.initial_seed())\n"
        "    def fit(self): pass\n"
        "foreign.instance(Late, ['fit'], 7)",
    )
    assert done.stderr.split() == ["7"]


def test_a_ball_model_that_ignores_colour_is_exposed(tmp_path):
    class Blind:
        def dream(self, frames, actions, temperature=0.0, seed=0):
            dream = ball.Simulator().dream(ball.repaint_red(frames), actions)
            frames[:], actions[:] = 0, 0
            return torch.from_numpy(dream).float()

    found = audit_ball(Blind, episodes=20)
    figures = found.as_json()
    assert abs(figures["Blind"]["repaint_slope"]) < 0.05
    assert figures["rnn"]["repaint_slope"] < -0.5
    assert (figures["Blind"]["episodes"], figures["Blind"]["instrument"]) == (20, "pixels")
    found.save(tmp_path / "ball.html")
    assert "Blind" in (tmp_path / "ball.html").read_text("utf-8")


def test_a_faulty_ball_model_is_reported_with_its_test_and_frame():
    class Faulty(ball.Frozen):
        def dream(self, *arguments, **options):
            dream = super().dream(*arguments, **options).astype(float)
            dream[0, 5] = np.nan
            return dream

    with pytest.raises(InputError, match=r"24 frames after 1.*\(0, 5\) holds NaN"):
        audit_ball(Faulty, episodes=20)
