"""An audit through files."""

import json
import re
import shutil

import av
import numpy as np
import pytest
from PIL import Image

from tests.audit.test_verdicts import verdicts
from tests.programs import ROOT, contents, killed_once, python
from wmbook.experiments.lattice.impostors import Law
from wmlib import ball
from wmlib.audit import audit_ball, audit_lattice, export, media
from wmlib.audit.checks import Question
from wmlib.errors import InputError


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    return export("ball", tmp_path_factory.mktemp("export"), seed=3, episodes=20, train=3)


@pytest.fixture
def folder(exported, tmp_path):
    return shutil.copytree(exported, tmp_path / "mine")


def dreams(folder, *names):
    for name in names or json.loads((folder / "manifest.json").read_text())["prompts"]:
        prompt = np.load(folder / "prompts" / f"{name}.npz")
        yield folder / "answers" / name, ball.Simulator().dream(prompt["frames"], prompt["actions"])


def write_mp4(path, frames, codec="libx264"):
    path.parent.mkdir(exist_ok=True)
    with av.open(path, "w") as video:  # the encoder's defaults, as people have them
        track = video.add_stream(codec, 30, width=64, height=64, pix_fmt="yuv420p")
        for frame in (*(av.VideoFrame.from_ndarray(x, "rgb24") for x in frames), None):
            video.mux(track.encode(frame))


def test_a_class_an_object_and_arrays_on_disk_get_the_same_figures(folder):
    for path, dream in dreams(folder):
        if path.name == "wall":
            np.save(path, dream)
        else:
            np.savez(path, frames=dream)
    reports = [audit_ball(x, 3, 20) for x in (ball.Simulator, ball.Simulator(), folder)]
    assert reports[0].checks == reports[1].checks == reports[2].checks


@pytest.mark.full
def test_video_gets_the_same_verdicts(tmp_path):
    for path, dream in dreams(folder := export("ball", tmp_path, train=3)):
        for n, frames in enumerate(dream):
            write_mp4(path / f"{n:04}.mp4", frames)
    assert set(verdicts(audit_ball(folder)).values()) == {"pass"}


@pytest.mark.parametrize("codec", ["libx264", "mpeg4"])
def test_only_a_codec_that_spoils_the_scores_is_named(folder, codec):
    for path, dream in dreams(folder, "paddle", "sampled", "long"):
        for n, frames in enumerate(dream):
            write_mp4(path / f"{n:04}_seed0.mp4", frames, codec)
    check = audit_ball(folder, checks="actions").checks["actions"]
    assert check.verdict != "not run"
    assert any("bit rate" in note for note in check.notes) == (codec == "mpeg4")


@pytest.mark.parametrize("full_range", [False, True])
@pytest.mark.parametrize(("tag", "red", "blue"), [(1, 0.2126, 0.0722), (6, 0.299, 0.114)])
def test_video_is_read_by_its_own_colour_matrix(tmp_path, tag, red, blue, full_range):
    """The pixels are made by the formulas of BT.709 and BT.601, so that PyAV only decodes."""
    colour = np.array([229, 87, 79])
    luma = colour @ [red, 1 - red - blue, blue]
    chroma = (colour[[2, 0]] - luma) / (2 - 2 * np.array([blue, red]))
    if not full_range:
        luma, chroma = 16 + luma * 219 / 255, chroma * 224 / 255
    planes = np.rint([luma, *(128 + chroma)]).repeat([4096, 1024, 1024]).astype(np.uint8)
    options = {"colorspace": str(tag), "color_range": "pc" if full_range else "tv", "crf": "1"}
    with av.open(tmp_path / "0.mp4", "w") as video:
        track = video.add_stream("libx264", 30, options, width=64, height=64, pix_fmt="yuv420p")
        for frame in (av.VideoFrame.from_ndarray(planes.reshape(96, 64), "yuv420p"), None):
            video.mux(track.encode(frame))
    frames = media.from_pictures(tmp_path / "0.mp4", Question("one", np.zeros((1, 1)), 1, None))
    assert np.abs(frames - colour).max() <= 3


@pytest.mark.full
def test_an_export_that_was_killed_can_be_made_again(tmp_path):
    with killed_once(
        lambda: any(tmp_path.rglob("*.npz")), "-m", "wmlib", "export", "ball", tmp_path
    ):
        pass
    assert [path.name[0] for path in tmp_path.iterdir()] == ["."]
    export("ball", tmp_path, episodes=20, train=3)
    assert (tmp_path / "manifest.json").exists() and not any(tmp_path.glob(".*"))


def test_pictures_sort_as_people_number_them_and_other_checks_are_not_run(folder):
    for path, dream in dreams(folder, "paddle", "sampled"):
        for n, frames in enumerate(dream):
            (path / str(n)).mkdir(parents=True)
            for t, frame in enumerate(frames, 1):
                Image.fromarray(frame).convert("RGBA").save(path / str(n) / f"frame_{t}.PNG")
    checks = audit_ball(folder).checks
    assert (
        checks["actions"] == audit_ball(ball.Simulator, 3, 20, checks="actions").checks["actions"]
    )
    assert (checks["walls"].verdict, checks["walls"].reason) == (
        "not run",
        "there is no answers/wall.npz",
    )


@pytest.mark.parametrize(
    "pattern", ["{}.mp4", "{:04}_seed0.mp4", "v2_{}_64x64.MP4", "{0}_seed10{0:02}.mp4", "7_{}.mp4"]
)
def test_the_number_that_tells_files_apart_is_the_episode(tmp_path, pattern):
    films = {n: tmp_path / pattern.format(n) for n in range(12)}
    for path in (*films.values(), tmp_path / "._0.mp4", tmp_path / "0.gif", tmp_path / "Thumbs.db"):
        path.touch()
    assert list(media.numbered(tmp_path).items()) == list(films.items())


@pytest.mark.full
def test_a_name_means_the_export_then_the_readers_model_and_only_then_ours(
    exported, tmp_path, monkeypatch
):
    def actions(model):
        return audit_ball(model, 3, 20, checks="actions").checks["actions"]

    monkeypatch.chdir(tmp_path)
    shipped = ball.load("rnn")
    (tmp_path / "rnn").mkdir()
    assert actions("rnn") == actions(shipped)
    ball.load("objects").save("rnn")
    with pytest.raises(InputError, match="ambiguous"):
        actions("rnn")
    assert actions("./rnn") == actions(ball.load("objects")) != actions(shipped)
    shutil.copy(exported / "manifest.json", "rnn")
    assert actions("rnn").verdict == "not run"


def test_the_gas_gets_the_same_figures_and_its_training_holds_no_prompt(tmp_path):
    export("lattice", tmp_path, episodes=20, train=10)
    seen = {
        x.tobytes()
        for path in tmp_path.glob("train/*")
        for film in np.load(path)["frames"]
        for x in film
    }
    for path in tmp_path.glob("prompts/*"):
        prompt = np.load(path)
        assert not seen & {film[-1].tobytes() for film in prompt["frames"]}
        made = Law().rollout(prompt["frames"], int(prompt["steps"]), None)
        np.savez(tmp_path / "answers" / path.name, frames=made)
    on_disk, built = audit_lattice(tmp_path), audit_lattice(Law(), 0, 20, backward=Law())
    assert on_disk.checks == built.checks


@pytest.mark.full
@pytest.mark.parametrize(("world", "audit"), [("ball", audit_ball), ("lattice", audit_lattice)])
def test_the_exports_own_script_answers_every_prompt(tmp_path, world, audit):
    export(world, tmp_path, episodes=20, train=3)
    script = re.search("```python(.*?)```", (tmp_path / "README.md").read_text("utf-8"), re.S)[1]
    assert python("-c", script, cwd=tmp_path).returncode == 0
    assert "not run" not in verdicts(audit(tmp_path)).values()


@pytest.mark.full
def test_exports_of_the_first_release_are_scored_as_the_model_itself_is(tmp_path):
    """The archive is from its `wmlib export`, with seed 3 and 20 episodes, without `train`."""
    shutil.unpack_archive(ROOT / "tests/released/exports.tar.xz", tmp_path, filter="data")
    for path, dream in dreams(tmp_path / "ball"):
        np.save(path, dream)
    for path in tmp_path.glob("lattice/prompts/*"):
        prompt = np.load(path)
        made = Law().rollout(prompt["frames"], int(prompt["steps"]), None)
        np.savez(tmp_path / "lattice" / "answers" / path.name, frames=made)
    assert audit_ball(tmp_path / "ball").checks == audit_ball(ball.Simulator, 3, 20).checks
    built = audit_lattice(Law(), 3, 20, backward=Law())
    assert audit_lattice(tmp_path / "lattice").checks == built.checks


def with_prompt(path, dream):
    np.savez(path, frames=np.hstack([dream[:, :4], dream]))


def cut_short(path, dream):
    np.savez(path, frames=dream)
    path.with_suffix(".npz").write_bytes(path.with_suffix(".npz").read_bytes()[:9999])


def bad_videos(path, dream):
    path.mkdir()
    for n in range(len(dream)):
        (path / f"{n}.mp4").write_text("no video")


def padded(path, dream):
    np.savez(path, frames=np.hstack([dream, dream[:, -1:]]))


def gifs(path, dream):
    path.mkdir()
    Image.fromarray(dream[0, 0]).save(path / "0000.gif")


def jpegs(path, dream):
    for n in range(len(dream)):
        (path / str(n)).mkdir(parents=True)
    Image.fromarray(dream[0, 0]).save(path / "0" / "0.jpg")


def two_samples(path, dream):
    path.mkdir()
    for name in ("0_seed0", "0_seed1", "1_seed0", "2_seed0"):
        (path / f"{name}.mp4").touch()


def twice(path, dream):
    np.save(path, dream)
    np.savez(path, frames=dream)


def huge_pictures(path, dream):
    for n in range(len(dream)):
        (path / str(n)).mkdir(parents=True)
    Image.new("1", (5000, 5000)).save(path / "0" / "0.png")


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (with_prompt, "wall.npz .* prompt was left in"),
        (padded, "9 frames, and must have 8. If it starts .* If it is padded .* keep the first 8"),
        (lambda path, dream: np.save(path, np.moveaxis(dream, -1, 1)), "channels must be the last"),
        (lambda path, dream: np.save(path, dream.swapaxes(0, 1)), "axes are episodes, frames"),
        (lambda path, dream: np.save(path, dream.astype("f2").view("V2")), "bfloat16"),
        (lambda path, dream: np.save(path, [{}]), "wall.npy must hold numbers"),
        (gifs, "0000.gif is of a kind that is not read"),
        (jpegs, "0.jpg is of a kind that is not read"),
        (two_samples, "0_seed1.mp4 and 0_seed0.mp4 have the same number"),
        (twice, "both answer one prompt"),
        (cut_short, "wall.npz is damaged"),
        (lambda path, dream: np.savez(path, dream), "wall.npz has no array `frames`"),
        (lambda path, dream: np.savez(path, frames=[{}]), "wall.npz must hold numbers"),
        (lambda path, dream: np.savez(path, frames=dream / 255), "wall.npz.*0.255"),
        (bad_videos, "0.mp4 is damaged"),
        (huge_pictures, "0.png .* the limit is 1024"),
    ],
)
def test_a_bad_answer_is_refused_by_name(folder, write, cause):
    write(*next(dreams(folder, "wall")))
    with pytest.raises(InputError, match=cause):
        audit_ball(folder, checks="walls")


def test_a_folder_is_never_overwritten_or_misread(folder):
    before = contents(folder)
    for call, cause in (
        (lambda: export("ball", folder), "not empty"),
        (lambda: audit_lattice(folder), "world 'ball'"),
        (lambda: audit_ball(folder, seed=0), "seed 3"),
        (lambda: audit_ball(folder / "train"), "has a manifest.json, and .*train has none"),
    ):
        with pytest.raises(InputError, match=cause):
            call()
    assert contents(folder) == before
