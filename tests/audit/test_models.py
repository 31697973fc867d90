"""Models as people have them."""

import json
import random
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pytest
import torch

from tests.programs import contents, killed_once, posix, python, wmlib
from wmlib import ball, lattice
from wmlib.audit import audit_ball, audit_lattice, scratch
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
        lambda h: list(torch.tensor(h[:, -1], requires_grad=True).bfloat16()),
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
def test_a_scripted_child_in_a_closure_is_evaluated_too():
    network = torch.nn.Sequential(torch.jit.script(torch.nn.Dropout(0.5)))
    assert drift(written(lambda h: network(torch.tensor(h[:, -1])))) == 0
    assert network(torch.ones(100)).min() == 0


@pytest.mark.full
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_module_that_was_compiled_in_training_mode_is_evaluated_too():
    network = torch.compile(torch.nn.Sequential(torch.nn.Dropout(0.5)), backend="eager")
    with torch.no_grad():
        assert network(torch.ones(8, 32, 32)).min() == 0
    assert drift(written(lambda h: network(torch.tensor(h[:, -1])))) == 0
    assert network(torch.ones(8, 32, 32)).min() == 0


@pytest.mark.filterwarnings("ignore:.*jit")
@pytest.mark.parametrize("scripted", [False, True])
def test_a_network_that_predict_builds_stays_as_its_owner_set_it(tmp_path, scripted):
    torch.jit.script(torch.nn.Dropout(0.5).eval()).save(tmp_path / "network.pt")

    class Lazy:
        network = None

        def predict(self, history, rng):
            if self.network is None and scripted:
                self.network = torch.jit.load(tmp_path / "network.pt")
            elif self.network is None:
                self.network = torch.nn.Dropout(0.5).eval()
            return self.network(torch.tensor(history[:, -1]))

    model = Lazy()
    assert drift(model) == 0
    assert not model.network.training


def test_a_training_loop_that_is_called_train_is_never_run():
    class Mine(torch.nn.Dropout):
        def train(self, videos):
            raise AssertionError

        def predict(self, history, rng):
            return self(torch.tensor(history[:, -1]))

    assert drift(Mine()) == 0


@pytest.mark.parametrize("predict", [lambda h: h[:, -1], lambda h: 1 / 0])
def test_the_callers_generators_are_left_as_they_were_even_after_an_error(predict):
    def draws_after(call):
        random.seed(5)
        np.random.seed(5)  # noqa: NPY002
        torch.manual_seed(5)
        with suppress(InputError):
            call()
        return random.random(), np.random.random(), torch.rand(1).item()  # noqa: NPY002

    untouched = draws_after(lambda: None)
    assert draws_after(lambda: drift(written(predict))) == untouched


@pytest.mark.full
def test_an_audit_leaves_no_thread_and_no_start_method_behind(tmp_path):
    (tmp_path / "model.py").write_text(f"class Mine:\n    rate = 1\n{STILL}")
    done = python(
        "-c",
        "import multiprocessing, os, sys, threading, time\n"
        "from wmlib.audit import audit_lattice\n"
        "before = os.getcwd(), dict(os.environ), list(sys.path)\n"
        "audit_lattice('model.py:Mine', episodes=20, checks='shapes')\n"
        "assert before == (os.getcwd(), dict(os.environ), sys.path)\n"
        "time.sleep(0.5)\n"
        "assert threading.active_count() == 1, threading.enumerate()\n"
        "multiprocessing.set_start_method('spawn')",
        cwd=tmp_path,
    )
    assert done.returncode == 0, done.stderr


class Stepping:
    """A `lattice.Model` that loses a hundredth of its gas in each step, until it is fitted."""

    given = 2
    rate = 0.99

    def fit(self, videos):
        self.rate = 1

    def start(self, scene, rng):
        return scene.truth[:, 1].astype(float)

    def step(self, state, rng):
        return self.rate * state, {}

    def edit(self, state, hole):
        return state

    def picture(self, state):
        return state


def test_a_class_with_explicit_state_is_fitted_and_its_own_rollout_is_used(tmp_path, monkeypatch):
    class Rolling(Stepping):
        def rollout(self, frames, steps, rng):
            return 0.5 * self.rate * frames[:, -1:].repeat(steps, axis=1)

    monkeypatch.chdir(tmp_path)
    assert drift(Stepping()) == pytest.approx(1 - 0.99**28, abs=1e-5)
    assert drift(Stepping, train=3) == 0
    assert drift(Rolling, train=3) == 0.5


def fitted_by(action):
    kind = written(lambda h: h[:, -1])
    kind.fit = lambda self, videos: action()
    return kind


def test_a_fit_overwrites_nothing_and_is_told_what_its_copy_lacks(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(scratch, "MOST_BYTES", 100)
    monkeypatch.setattr(scratch, "MOST_ENTRIES", 10)
    files = {"_ckpt/m.pt": "mine", ".cache/m.pt": "mine", "big.pt": "mine" * 100}
    files |= {f"many/{n}": "" for n in range(20)}
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    before = contents(tmp_path)

    def overwrite():
        assert not any(path.is_symlink() for path in Path().rglob("*"))
        assert Path("_ckpt/m.pt").read_text() == Path(".cache/m.pt").read_text() == "mine"
        for name in ("_ckpt/m.pt", ".cache/m.pt", "big.pt"):
            Path(name).write_text("fitted")

    drift(fitted_by(overwrite), train=3)
    assert contents(tmp_path) == before
    assert "big.pt, many. If the model needs any of that" in capsys.readouterr().err
    with pytest.raises(InputError, match=r"(?s)FileNotFoundError.*big.pt, many.*absolute path"):
        drift(fitted_by(Path("big.pt").read_text), train=3)


def test_a_package_that_a_fit_imports_still_works_afterwards(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", ["", *sys.path])
    (tmp_path / "readers_package").mkdir()
    for name in ("__init__.py", "part.py"):
        (tmp_path / "readers_package" / name).touch()
    drift(fitted_by(lambda: __import__("readers_package")), train=3)
    assert Path(__import__("readers_package.part").__file__).is_relative_to(tmp_path)


def test_a_built_model_is_never_fitted_and_needs_a_twin_for_the_past():
    kind = written(lambda h: h[:, -1])
    kind.fit = lambda self, videos: 1 / 0
    past = audit_lattice(kind(), episodes=20, checks="past,walls").checks["past"]
    assert past.verdict == "not run" and "backward" in past.reason


@pytest.mark.parametrize(
    ("audit", "lack"), [(audit_ball, "dream.*`encode` and `imagine"), (audit_lattice, "predict")]
)
def test_a_bare_network_is_told_what_it_lacks(audit, lack):
    with pytest.raises(InputError, match=f"a Linear, needs a method .*`{lack}"):
        audit(torch.nn.Linear(2, 2), episodes=20, checks="walls")


@pytest.mark.full
def test_a_model_of_the_gas_by_name_comes_with_its_backward_twin():
    study = lattice.Study()
    by_name = audit_lattice("V1", episodes=20, checks="past")
    built = audit_lattice(study.model("V1"), 0, 20, checks="past", backward=study.model("V1b"))
    assert by_name.model == "V1" and by_name.checks == built.checks


@pytest.mark.parametrize(
    ("scale", "convert"),
    [
        ("0 to 1", lambda counts: counts / 64),
        ("−1 to 1", lambda counts: counts / 32 - 1),
        ("0 to 255", lambda counts: counts * 255 / 64),
        (None, lambda counts: counts * 1.5),
        (None, lambda counts: counts * 0),
    ],
)
def test_counts_on_another_scale_are_named(scale, convert):
    class Scaled:
        def rollout(self, frames, steps, rng):
            return convert(frames[:, -1:].repeat(steps, axis=1))

    notes = audit_lattice(Scaled, episodes=20, checks="shapes").checks["shapes"].notes
    assert re.findall(r"on the scale (.*?)\.", " ".join(notes)) == ([scale] if scale else [])


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda dream: np.moveaxis(dream, -1, 1), "channels must be the last"),
        (lambda dream: np.hstack([dream, dream[:, -2:]]), "padded at the end"),
        (lambda dream: dream[:1], "The axes are episodes"),
        (lambda dream: None, "must hold numbers"),
    ],
)
def test_a_dream_of_the_wrong_form_is_refused_with_its_cause(spoil, cause):
    class Spoiled(ball.Frozen):
        def dream(self, frames, actions, temperature, seed):
            return spoil(super().dream(frames, actions))

    with pytest.raises(InputError, match=cause):
        audit_ball(Spoiled, episodes=20, checks="speed")


def test_a_result_records_the_models_arguments():
    def make(**arguments):
        return written(lambda h: h[:, -1])()

    given = {"checkpoint": Path("best.pt"), "sizes": (1, 2), "device": torch.device("cpu")}
    report = audit_lattice(partial(make, rate=0.5), episodes=20, checks="shapes", arguments=given)
    assert json.loads(json.dumps(report.as_json()))["arguments"] == {
        "rate": 0.5,
        "checkpoint": "best.pt",
        "sizes": [1, 2],
        "device": "device(type='cpu')",
    }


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
@pytest.mark.parametrize("method", ["__init__(self)", "fit(self, videos)"])
def test_a_model_that_imports_torch_late_is_seeded(tmp_path, method):
    (tmp_path / "model.py").write_text(
        f"class Mine:\n    def {method}:\n"
        f"        import torch; self.rate = torch.initial_seed() == 7\n{STILL}"
    )
    checks = command(tmp_path, "model.py:Mine", "--seed", "7", "--checks", "conservation")
    assert checks["conservation"]["value"] == 0


@pytest.mark.full
def test_a_model_that_is_never_fitted_runs_in_place_and_loads_what_it_saved_whole(tmp_path):
    for name in ("data", "code"):
        (tmp_path / name).mkdir()
    (tmp_path / "code" / "model.py").write_text(
        f"import pickle\nclass Mine:\n    rate = 1\n{STILL}"
        "def load(): return pickle.load(open('../data/whole', 'rb'))\n"
        "if __name__ == '__main__': open('../data/whole', 'wb').write(pickle.dumps(Mine()))\n"
    )
    assert python("model.py", cwd=tmp_path / "code").returncode == 0
    checks = command(tmp_path / "code", "model.py:load", "--checks", "conservation")
    assert checks["conservation"]["value"] == 0


@pytest.mark.full
def test_a_model_that_grows_keeps_its_process(tmp_path):
    (tmp_path / "model.py").write_text(
        "import time\n"
        "class Mine:\n"
        "    def fit(self, videos):\n"
        f"        self.rate = 1; self.memory = b'x' * 400_000_000; time.sleep(1.2)\n{STILL}"
    )
    checks = command(tmp_path, "model.py:Mine", "--checks", "conservation")
    assert checks["conservation"]["value"] == 0


@posix
@pytest.mark.full
def test_a_script_audits_its_own_class_from_a_pools_worker(tmp_path):
    (tmp_path / "sweep.py").write_text(
        "import multiprocessing\n"
        "from wmlib.audit import audit_lattice\n"
        f"class Mine:\n    def fit(self, videos): self.rate = 1\n{STILL}"
        "def job():\n"
        "    report = audit_lattice(Mine, 0, 20, checks='walls', train=3)\n"
        "    return report.checks['walls'].trained_on\n"
        "with multiprocessing.get_context('fork').Pool(1) as pool: print(pool.apply(job))\n"
    )
    done = python("sweep.py", cwd=tmp_path)
    assert done.stdout.startswith("3 videos") and "leaked" not in done.stderr, done.stderr


WITH_A_POOL = """
import json, multiprocessing, os, signal, time
class Mine:
    def __init__(self, record, crash=False):
        self.record, self.crash = record, crash
    def fit(self, videos):
        self.pool = multiprocessing.get_context("fork").Pool(1)
        self.pool.apply_async(time.sleep, [600])
    def predict(self, history, rng):
        pids = [os.getpid(), *(child.pid for child in multiprocessing.active_children())]
        open("draft", "w").write(json.dumps([os.getcwd(), pids]))
        os.system(f"mv draft {self.record}")
        if self.crash:
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(600)
"""


def leftovers(record):
    """The model's copy of the folder and its processes, if they last another ten seconds."""
    folder, pids = json.loads(record.read_text())
    for _ in range(100):
        left = [folder] if Path(folder).exists() else []
        for pid in pids:
            with suppress(psutil.NoSuchProcess):
                if psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                    left.append(pid)
        if not left:
            break
        time.sleep(0.1)
    return left


@posix
@pytest.mark.full
@pytest.mark.parametrize("ending", ["crash", "SIGTERM", "SIGINT", "SIGKILL"])
def test_nothing_hangs_or_outlives_an_audit_however_it_ends(tmp_path, ending):
    (tmp_path / "model.py").write_text(WITH_A_POOL)
    record = tmp_path / "record.json"
    arguments = ["-m", "wmlib", "audit", "lattice", "model.py:Mine", *FLAGS, "--checks", "shapes"]
    arguments += ["-a", "record", record, "-a", "crash", ending == "crash"]
    with killed_once(record.exists, *arguments, cwd=tmp_path, stderr=subprocess.PIPE) as audit:
        if ending != "crash":
            audit.send_signal(signal.Signals[ending])
        _, message = audit.communicate(timeout=60)
        assert not leftovers(record)
    if ending == "crash":
        assert audit.returncode == 2
        assert b"Answering 'words': the model's process was killed by SIGKILL" in message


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
                (["netwrok"], "Did you mean 'network'"),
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
