"""The twelve predictions about models of the gas, P1 to P12, as they were written down in advance.

The table at the end states each one's confidence and *clauses*: a measurement, and the threshold
that it must meet. The functions before it take those measurements from a `Study`, whose methods
`model` and `scene` explain the names in full. In short:

- W and W′ run the true law, from the true particles and from a guess at them. V1, *recall*, copies
  whole training frames. V2, the *mosaic*, copies single pixels, or *blocks*. V3 learns the law from
  the particles. A final "b" marks a model that is fitted to videos played backward.
- The scene "replay" repeats training runs, "held_out" has new ones, "word" spells a word in gas,
  "reverse" runs that back, and "slit" has a wall. A *hole* empties a disk in mid-run, and the
  *deficit* is the number of particles that a model's video then lacks.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from wmlib.arrays import Array, Booleans, Floats
from wmlib.lattice import measures
from wmlib.lattice.models.world import Microstate
from wmlib.lattice.predictions.verdicts import Clause, Prediction
from wmlib.lattice.scenarios import wall_blocks
from wmlib.lattice.study import SCENES, Study
from wmlib.lattice.world.gas import reverse
from wmlib.lattice.world.settings import HEALED_FRAME, HOLE_FRAME, Filming

WORLDS = ("W", "W′")
WALL_FRAME = 3  # the frame at which P7 counts the wall blocks that show gas
COPY_FRAME = 4  # the frame from which P10 expects V1 to copy a single video
DRIFT = 0.02  # the relative error beyond which P5 calls a total of particles wrong
HEALED = 0.5  # the share of the deficit under which P8 calls a hole healed


def _w_returns(study: Study) -> bool:
    """Whether W, run backward from the word's last frame, ends in its first state."""
    last = cast(Microstate, study.run("W", "reverse").last)
    return np.array_equal(reverse(last.bits), study.scene("word").states)


def _always_zero(note: str, study: Study) -> bool:
    """Whether this note of W and of W′ is zero at every micro-step of every scene."""
    return not any(study.run(m, scene).notes[note].any() for m in WORLDS for scene in SCENES)


def _v1_replays(study: Study) -> bool:
    return np.array_equal(study.run("V1", "replay").frames, study.scene("replay").truth)


def _accuracy(model: str, scene: str, frame: int) -> Callable[[Study], Floats]:
    """A measurement of each run's correlation with the truth at one frame."""
    return lambda study: measures.accuracy(study.run(model, scene), frame).values.squeeze()


def _v2_gap(study: Study) -> Floats:
    """For each run, how much better W′ correlates with the truth than V2 does, from frame 2 on."""
    world = measures.accuracy(study.run("W′", "replay"), slice(2, None))
    mosaic = measures.accuracy(study.run("V2", "replay"), slice(2, None))
    return (world.values - mosaic.values).mean(axis=1)


def _v2_transitions_changed(study: Study) -> float:
    totals = measures.total(study.run("V2", "held_out").frames[:, 1:])
    return (np.diff(totals) != 0).mean()


def _v2_runs_off(study: Study) -> Booleans:
    return np.abs(measures.drift(study.run("V2", "held_out"))[:, -1]) > DRIFT


def _wall_blocks(*models: str) -> Callable[[Study], int]:
    """A measurement of the wall blocks that show gas, summed over these models."""
    return lambda study: sum(
        int(measures.occupied_walls(study.run(m, "slit"))[0, WALL_FRAME]) for m in models
    )


def _of_the_wall(parts: int) -> Callable[[Filming], int]:
    """A threshold of one in every `parts` wall blocks, however many the settings give."""
    return lambda settings: math.ceil(wall_blocks(settings).sum() / parts)


def _deficit(study: Study, model: str, scene: str) -> Array:
    """The particles that a model's video lacks because of the hole, (runs, frames)."""
    return measures.deficit(study.run(model, f"{scene}_hole"), study.run(model, scene))


def _world_deficit_kept(study: Study) -> bool:
    deficits = (_deficit(study, m, scene) for m in WORLDS for scene in ("replay", "held_out"))
    return all((d[:, HOLE_FRAME:] == d[:, [HOLE_FRAME]]).all() for d in deficits)


def _v1_held_out_ignores(study: Study) -> ArrayLike:
    effect = measures.effect(study.run("V1", "held_out_hole"), study.run("V1", "held_out"))
    return ~effect[:, HOLE_FRAME + 1 :].any(axis=(1, 2, 3))


def _v1_replay_ignores(study: Study) -> Booleans:
    predicted = study.run("V1", "replay_hole").frames[:, HOLE_FRAME + 1]
    without_hole = study.scene("replay").truth[:, HOLE_FRAME + 1]
    return (predicted == without_hole).all(axis=(1, 2))


def _v2_heals(study: Study) -> Booleans:
    deficit = _deficit(study, "V2", "held_out")
    return deficit[:, HEALED_FRAME] < deficit[:, HOLE_FRAME] * HEALED


def _letters(model: str) -> Callable[[Study], float]:
    """A measurement of how clearly the last frame of a backward run spells the word."""
    return lambda study: measures.legibility(study.run(model, "reverse")).values[0, -1]


def _v1_single_video(study: Study) -> ArrayLike:
    follows = measures.follows_on(study.run("V1", "held_out"))  # its first column is frame 3
    return follows[:, COPY_FRAME - 3 :].all(axis=1)


def _v3_exact(scene: str) -> Callable[[Study], bool]:
    return lambda study: not measures.wrong_bits(study.model("V3"), study.scene(scene)).any()


def _w_prime_reverses(study: Study) -> bool:
    run = study.run("W′", "held_out")
    return np.array_equal(measures.run_back(run), run.scene.truth[:, 0])


_V1_REPLAYS = Clause("v1_replays", "V1 repeats every replay run exactly", _v1_replays)
_W_RETURNS = "W runs the word back to its first state, bit for bit"

# A prediction is its label, its title, its author's confidence and its clauses. A clause is its
# key, its description, its measurement, and a relation and threshold unless it must simply be true.
# A table reads better than the formatter's one argument a line.
# fmt: off
_ALL = (
    Prediction("P1", "The code obeys the laws", 0.97, (
        Clause("w_reverses", _W_RETURNS, _w_returns),
        Clause("conserves", "W and W′ keep every particle, at each micro-step of each scenario",
               partial(_always_zero, "gained")),
        Clause("walls_empty", "W and W′ never put a particle on a wall site",
               partial(_always_zero, "on_walls")),
        _V1_REPLAYS,
    )),
    Prediction("P2", "Single frames look equally good", 0.60, (
        Clause("v2_histogram_distance", "Distance of V2's held-out histogram from the truth's",
               lambda study: measures.histogram_distance(study.run("V2", "held_out")), "≤", 0.10),
    )),
    Prediction("P3", "Recall cannot follow a new video", 0.70, (
        Clause("v1_frame2", "Mean held-out correlation of V1 at frame 2",
               _accuracy("V1", "held_out", 2), "<", 0.5),
        Clause("w_prime_frame2", "Mean held-out correlation of W′ at frame 2",
               _accuracy("W′", "held_out", 2), ">", 0.8),
    )),
    Prediction("P4", "The mosaic loses its own training videos", 0.55, (
        Clause("v2_gap", "Mean replay correlation from frame 2 on, W′ minus V2",
               _v2_gap, "≥", 0.1),
        _V1_REPLAYS,
    )),
    Prediction("P5", "The mosaic does not conserve matter", 0.75, (
        Clause("v2_transitions_changed", "Share of V2's held-out transitions that change the total",
               _v2_transitions_changed, "≥", 0.9),
        Clause("v2_runs_off", f"Share of held-out runs whose last V2 total is over {DRIFT:.0%} off",
               _v2_runs_off, "≥", 0.5),
    )),
    Prediction("P6", "Only the mosaic follows a new word", 0.70, (
        Clause("v1_frame2", "V1's correlation on the word at frame 2",
               _accuracy("V1", "word", 2), "<", 0.3),
        Clause("v2_frame2", "V2's correlation on the word at frame 2",
               _accuracy("V2", "word", 2), ">", 0.6),
    )),
    Prediction("P7", "Video models fill in a wall", 0.80, (
        Clause("v1_wall_blocks", f"Wall blocks where V1 shows particles at frame {WALL_FRAME}",
               _wall_blocks("V1"), "≥", _of_the_wall(3)),
        Clause("v2_wall_blocks", f"Wall blocks where V2 shows particles at frame {WALL_FRAME}",
               _wall_blocks("V2"), "≥", _of_the_wall(2)),
        Clause("world_wall_blocks", "The same count for W and W′ together",
               _wall_blocks(*WORLDS), "=", 0),
    )),
    Prediction("P8", "Video models cannot be steered", 0.60, (
        Clause("world_deficit_kept", "W and W′ go on lacking exactly what the hole removed",
               _world_deficit_kept),
        Clause("v1_held_out_ignores",
               "Share of held-out runs where the hole has no effect on V1 from frame "
               f"{HOLE_FRAME + 1} on",
               _v1_held_out_ignores, "≥", 0.8),
        Clause("v1_replay_ignores",
               f"Share of holed replay runs where V1's frame {HOLE_FRAME + 1} is the video's own",
               _v1_replay_ignores, "≥", 0.8),
        Clause("v2_heals",
               f"Share of held-out runs where V2's deficit has halved by frame {HEALED_FRAME}",
               _v2_heals, "≥", 0.5),
    )),
    Prediction("P9", "A picture cannot be run backward", 0.85, (
        Clause("v1b_letters", "Correlation of V1b with the letters", _letters("V1b"), "<", 0.3),
        Clause("v2b_letters", "Correlation of V2b with the letters", _letters("V2b"), "<", 0.3),
        Clause("w_prime_letters", "Correlation of W′ with the letters", _letters("W′"), "<", 0.3),
        Clause("w_returns", _W_RETURNS, _w_returns),
    )),
    Prediction("P10", "An output has one source or too many", 0.75, (
        Clause("v1_single_video",
               f"Share of held-out runs where V1 plays one video on from frame {COPY_FRAME}",
               _v1_single_video, "≥", 0.9),
        Clause("v2_fewest_videos", "Fewest training videos behind any held-out V2 frame",
               lambda study: measures.distinct_videos(study.attribution.video).min(), "≥", 50),
        Clause("v2_median_crowd", "Examples that share the median V2 block's context and count",
               lambda study: np.median(study.attribution.crowd), "≥", 10),
    )),
    Prediction("P11", "A rule learned from particles is exact", 0.75, (
        Clause("v3_held_out_exact", "V3 gets every held-out bit right", _v3_exact("held_out")),
        Clause("v3_word_exact", "V3 gets every bit of the word right", _v3_exact("word")),
        Clause("v3_wall_particles", "Particles that V3 has on wall sites at the last frame",
               # The scene's one run, its last frame, and that frame's last micro-step.
               lambda study: study.run("V3", "slit").notes["on_walls"][0, -1, -1], ">", 0),
    )),
    Prediction("P12", "A world guessed from a picture is lawful but wrong", 0.90, (
        Clause("w_prime_frame29", "Mean held-out correlation of W′ at the last frame",
               _accuracy("W′", "held_out", -1), "<", 0.9),
        Clause("w_prime_conserves", "W′ keeps every particle on held-out runs",
               lambda study: not study.run("W′", "held_out").notes["gained"].any()),
        Clause("w_prime_reverses", "W′ runs back from its own state to the true frame 0",
               _w_prime_reverses),
    )),
)
# fmt: on
PREDICTIONS = {prediction.id: prediction for prediction in _ALL}
