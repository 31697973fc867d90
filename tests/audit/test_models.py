"""Models as people have them."""

import json
import sys

import numpy as np
import pytest
import torch

from tests.programs import contents, python, wmlib
from wmlib import ball
from wmlib.audit import audit_ball, audit_lattice
from wmlib.errors import InputError

QUICK = {"episodes": 20, "checks": "conservation"}
FLAGS = ["--episodes", "20", "--train", "3", "--json"]
STILL = "    def predict(self, history, rng): return self.rate * history[:, -1]\n"


def written(predict):
    return type("Mine", (), {"predict": lambda self, history, rng: predict(history)})


def drift(model, **options):
    return audit_lattice(model, **QUICK | options).checks["conservation"].value


def command(folder, *arguments):
    done = wmlib("audit", "lattice", *arguments, *FLAGS, cwd=folder)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["checks"]


def test_a_class_a_factory_an_object_and_a_rollout_agree():
    kind = written(lambda h: 0.99 * h[:, -1])

    class Whole:
        def rollout(self, frames, steps, rng):
            return frames[:, -1:] * 0.99 ** np.arange(1, steps + 1)[:, None, None]

    for model in (kind, kind(), lambda: kind(), Whole):
        assert drift(model, batch=3) == pytest.approx(1 - 0.99**28, abs=1e-5)


def vandal(history):
    frame = history[:, -1].copy()
    history[:] = 0
    return frame


@pytest.mark.parametrize(
    "variant",
    [
        lambda h: torch.tensor(h[:, -1], requires_grad=True),
        lambda h: h[:, -1].astype(float).tolist(),
        lambda h: torch.tensor(h[:, -1]).bfloat16(),
        lambda h: torch.tensor(h[:, -1]).long(),
        vandal,
    ],
)
def test_outputs_as_people_write_them_give_the_plain_result(variant):
    found = audit_lattice(written(variant), episodes=20, checks="shapes").checks["shapes"]
    plain = audit_lattice(written(lambda h: h[:, -1]), episodes=20, checks="shapes")
    assert found == plain.checks["shapes"]


def test_a_module_is_evaluated_without_gradients_and_left_as_it_was():
    class Mine:
        layers = (torch.nn.Dropout(0.5), torch.nn.Dropout(0.5).eval())

        def predict(self, history, rng):
            assert not torch.is_grad_enabled()
            return self.layers[0](torch.tensor(history[:, -1]))

    assert drift(Mine()) == 0
    assert [x.training for x in Mine.layers] == [True, False] and torch.is_grad_enabled()


@pytest.mark.filterwarnings("ignore:.*jit")
def test_a_scripted_module_is_evaluated_too():
    model = written(lambda h: model.layer(torch.tensor(h[:, -1])))()
    model.layer = torch.jit.script(torch.nn.Dropout(0.5))
    assert drift(model) == 0 and model.layer.training


def test_a_built_model_is_never_fitted_and_needs_a_twin_for_the_past():
    kind = written(lambda h: h[:, -1])
    kind.fit = lambda self, videos: 1 / 0
    past = audit_lattice(kind(), episodes=20, checks="past,walls").checks["past"]
    assert past.verdict == "not run" and "backward" in past.reason


def test_twins_share_random_numbers_even_from_the_global_generator():
    noisy = written(lambda h: h[:, -1] + np.random.normal(size=h[:, -1].shape))  # noqa: NPY002
    ours, plain = (
        audit_lattice(x, episodes=20, checks="hole").checks["hole"].value
        for x in (noisy, written(lambda h: h[:, -1]))
    )
    assert ours == pytest.approx(plain, abs=1e-4)


def test_a_ball_model_is_asked_to_sample_and_for_few_frames():
    asked = []

    class Counting(ball.Frozen):
        def dream(self, frames, actions, temperature=0.0, seed=0):
            dream = super().dream(frames, actions)
            asked.append((temperature, len(dream), dream.shape[1]))
            return dream

    audit_ball(Counting, batch=32)
    assert {x[0] for x in asked} == {0, 1} and max(x[1] for x in asked) == 32
    assert sum(count * steps for _, count, steps in asked) < 12_000


@pytest.mark.parametrize(
    ("predict", "cause"),
    [
        (lambda h: h[0, -1], r"'fresh'.* frame 2, .* \(8, 32, 32\) \(got \(32, 32\)\)"),
        (lambda h: h[:, -1] * (np.nan if h.shape[1] == 7 else 1), "'fresh' holds nan .* step 5"),
        (lambda h: h[:, -1] * (1 / (5 - h.shape[1])), "'fresh': ZeroDivisionError"),
        (lambda h: None, "got NoneType"),
        (lambda h: sys.exit(0), "SystemExit"),
    ],
)
def test_a_fault_is_reported_with_its_prompt(predict, cause):
    with pytest.raises(InputError, match=cause):
        drift(written(predict))


@pytest.mark.full
def test_no_fit_disturbs_another_or_the_readers_files(tmp_path):
    (tmp_path / "model.py").write_text(
        "from pathlib import Path\n"
        "SHARED = {}\n"
        "class Mine:\n"
        "    def fit(self, videos):\n"
        "        forward = videos[:, 0].std() > videos[:, -1].std()\n"
        "        SHARED['rate'] = 1 if forward else 0.5\n"
        "        for name in ('model.pt', 'old.pt'): Path(name).write_text(str(SHARED['rate']))\n"
        "    def predict(self, history, rng): return SHARED['rate'] * history[:, -1]\n"
    )
    (tmp_path / "old.pt").write_text("mine")
    assert command(tmp_path, "model.py:Mine")["conservation"]["value"] == 0
    assert [(tmp_path / name).read_text() for name in ("model.pt", "old.pt")] == ["1", "mine"]


@pytest.mark.full
def test_a_file_runs_as_it_does_by_itself(tmp_path):
    folder = tmp_path / "my models é" / "package"
    folder.mkdir(parents=True)
    (folder / "__init__.py").touch()
    (folder / "neighbour.py").write_text("def same(x): return x")
    (folder / "model.py").write_text(
        "import argparse, multiprocessing, os, joblib, torch\n"
        "from .neighbour import same\n"
        "parser = argparse.ArgumentParser(); parser.add_argument('--out')\n"
        "assert parser.parse_known_args()[0].out is None\n"
        "torch.set_default_dtype(torch.float64); print('importing')\n"
        "def double(x): return 2 * x\n"
        "class Mine:\n"
        "    def __init__(self, checkpoint, scale=1.0):\n"
        "        self.rate = scale * float(open(checkpoint).read())\n"
        "    def fit(self, videos):\n"
        "        os.write(1, b'fitting')\n"
        "        assert joblib.Parallel(2)(map(joblib.delayed(double), [1, 2])) == [2, 4]\n"
        "        with multiprocessing.get_context('spawn').Pool(1) as pool:\n"
        "            assert pool.map(double, [same(1)]) == [2]\n" + STILL,
        "utf-8-sig",
        newline="\r\n",
    )
    (tmp_path / "rate.txt").write_text("0.495")
    before = contents(tmp_path)
    given = ["-a", "checkpoint", "rate.txt", "-a", "scale", "2", "--checks", "conservation"]
    found = command(tmp_path, f"{folder}/model.py:Mine", *given, "--out", "a.csv")
    assert found["conservation"]["value"] == pytest.approx(1 - 0.99**28, abs=1e-5)
    (tmp_path / "a.csv").unlink()
    assert contents(tmp_path) == before


@pytest.mark.full
def test_each_audit_reads_the_file_afresh(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for rate in (0.98, 0.99):
        (tmp_path / "network.py").write_text(f"RATE = {rate}")
        (tmp_path / "model.py").write_text(
            f"import network\nclass Mine:\n    rate = network.RATE\n{STILL}"
        )
        assert drift("model.py:Mine") == pytest.approx(1 - rate**28, abs=1e-5)


@pytest.mark.full
def test_a_model_that_imports_torch_late_is_seeded():
    done = python(
        "-c",
        "from wmlib.audit.calling import Subject\n"
        "class Late:\n"
        "    def __init__(self): import torch; print(torch.initial_seed())\n"
        "    def dream(self): pass\n"
        "Subject(Late, ['dream'], {}, 7)",
    )
    assert done.stderr.split() == ["7"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["model.py"], "FILE.py:NAME"),
        (["other.py:Mine"], "no file other.py"),
        (["model.py:Mine", "--episodes", "5"], "episodes"),
        (["model.py:Mine", "--out", "notes.html"], "not an audit report"),
        (["model.py:Mine", "--out", "notes.doc"], ".csv"),
        (["model.py:Mine", "--out", "notes.html/report.html"], "cannot be made"),
        *(
            pytest.param(*case, marks=pytest.mark.full)
            for case in [
                (["model.py:Mien"], "Did you mean 'Mine'"),
                (["model.py:Mine"], "needs a method"),
                (["model.py:Mine", "--checks", "wall"], "Did you mean 'walls'"),
                (["model.py:dies"], "died, with status 9"),
            ]
        ),
    ],
)
def test_bad_arguments_are_refused(tmp_path, arguments, cause):
    (tmp_path / "model.py").write_text("import os\nclass Mine: pass\ndef dies(): os._exit(9)")
    (tmp_path / "notes.html").write_text("mine")
    done = wmlib("audit", "lattice", *arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
    assert (tmp_path / "notes.html").read_text() == "mine"
