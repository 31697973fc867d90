"""When can the gas's law be learned from its films? Shown in the chapter "Learning the law"."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from wmbook.experiments.audit_rows import as_row
from wmbook.experiments.sweeps import Sweep, as_record
from wmlib import lattice
from wmlib.arrays import Floats
from wmlib.audit import audit_lattice
from wmlib.audit.checks import PROTOCOL
from wmlib.audit.lattice.questions import LAST, by_law
from wmlib.formats import Record
from wmlib.lattice import Filming, Law, LearnedLaw, rivals, scenarios
from wmlib.lattice.measures.inference import expected_film
from wmlib.lattice.models.inferred import Inferred
from wmlib.lattice.models.law import DAMPING, FRAMES, Evidence, fit_law
from wmlib.lattice.world.arrays import Bits, Frames
from wmlib.lattice.world.expected import BITS, MOVES, ExpectedFilm, Form, spread
from wmlib.statistics import mean

FREE_FLIGHT = Law(tuple(range(16)))
TRUE_LAW = Law(tuple({5: 10, 10: 5}.get(state, state) for state in range(16)))

# A stream may stand still, or step to any of the eight sites around it.
POSSIBLE_MOVES = (*MOVES, (0, 0), (1, 1), (1, -1), (-1, 1), (-1, -1))
POSSIBLE_MICRO_STEPS = (1, 2, 3, 4)

FRESH_SEEDS = range(101, 131)  # the fit was tuned on other seeds, and on other laws
SEEDS = FRESH_SEEDS[:5]
VIDEOS = (2, 6, 20, 60)
BLOCKS = (2, 8)
NOISE = (1, 2, 4)


def random_law(seed: int) -> Law:
    """A law that shuffles the six states with two particles, and the four with three.

    Parameters
    ----------
    seed : int
        Which of the 17,280 such laws is drawn.

    Returns
    -------
    Law
        It keeps the number of particles, but seldom their momentum.
    """
    rng = Filming(seed=seed).stream("secret law")
    table = np.arange(16)
    for particles in (2, 3):
        states = np.flatnonzero(BITS.sum(axis=1) == particles)
        table[states] = rng.permutation(states)
    return Law(tuple(table))


def speckle(settings: Filming) -> Bits:
    """States in which each block has a density of its own, uniform from 0.02 to 0.98.

    Parameters
    ----------
    settings : Filming
        The seed, the number of videos, and the sizes of the lattice and of a block.

    Returns
    -------
    array of bool
        (videos, 4, size, size), at rest.
    """
    rng = settings.stream("speckle")
    density = rng.uniform(0.02, 0.98, (settings.videos, 1, settings.blocks, settings.blocks))
    shape = (settings.videos, 4, settings.size, settings.size)
    return rng.random(shape, np.float32) < spread(density, settings.block)


def blobs(settings: Filming) -> Bits:
    """The starts of the registered training videos."""
    return scenarios.blob_states(settings, "training", settings.videos)


def evened_blobs(settings: Filming) -> Bits:
    """Blobs with the same first frames, but with each block's particles spread evenly over it."""
    return lattice.draw_state(lattice.render(blobs(settings)), settings.stream("evened"))


STARTS = {"blobs": blobs, "evened blobs": evened_blobs, "speckle": speckle}


def film_by(law: Law, states: Bits, block: int = 4, micro_steps: int = 2) -> Frames:
    """Film four frames of a gas that follows any law.

    Parameters
    ----------
    law : Law
        How its particles collide.
    states : array of bool
        (videos, 4, H, W), at the first frame.
    block : int
        The sites along the side of a pixel.
    micro_steps : int
        Between one frame and the next.

    Returns
    -------
    array of int
        Particle counts, (videos, 4, H / block, W / block).
    """
    frames = [lattice.render(states, block)]
    while len(frames) < FRAMES:
        states = law.evolve(states, micro_steps)
        frames.append(lattice.render(states, block))
    return np.stack(frames, axis=1)


def film_with_coins(states: Bits, rng: np.random.Generator) -> Frames:
    """Film a gas whose head-on pairs each toss a coin to decide whether to turn."""
    frames = [lattice.render(states)]
    while len(frames) < FRAMES:
        for _ in range(2):
            collided = np.roll(lattice.reverse(states), 2, axis=1)  # a reversal also turns round
            heads = rng.integers(2, size=states[:, :1].shape, dtype=bool)
            states = FREE_FLIGHT.evolve(collided & heads | states & ~heads, 1)
        frames.append(lattice.render(states))
    return np.stack(frames, axis=1)


def _expected_films(law: Law, form: Form) -> Floats:
    start = spread(np.random.default_rng(0).random((1, 16, 16)), form.block)
    return ExpectedFilm(8, 8, (16, 16), form).forward(start, law.chances)


def outcome(learned: LearnedLaw, form: Form, true: Law, true_form: Form) -> Record:
    """How a fit did. A table is `right` if it is the true one, or a twin with the same films."""
    difference = _expected_films(learned, form) - _expected_films(true, true_form)
    return {
        "table": list(learned.table),
        "exact": learned.table == true.table and form == true_form,
        "right": bool(np.abs(difference).max() < 0.01),
        "found": learned.found,
        "misfit": round(learned.misfit, 3),
        "unsettled": learned.unsettled,
        "furthest": round(float(np.abs(learned.history[-1] - true.chances).max()), 3),
    }


def _law(secret: bool, seed: int) -> Law:
    return random_law(seed) if secret else TRUE_LAW


def learn(
    label: str, seed: int, start: str, secret: bool, videos: int, block: int, noise: float
) -> Record:
    """Learn a law. `noise` is the camera's standard deviation, in particles."""
    settings = Filming(seed=seed, videos=videos, block=block)
    true = _law(secret, seed)
    films = film_by(true, STARTS[start](settings), block)
    noisy = films + settings.stream("camera").normal(0, noise, films.shape)
    learned = lattice.learn_law(np.rint(noisy).clip(0, 4 * block**2), block)
    return outcome(learned, Form(block), true, Form(block))


def learn_from_no_law(
    label: str, seed: int, start: str, micro_steps: int, coins: bool, shuffled: bool
) -> Record:
    """Fit films that no table of the given form made."""
    settings = Filming(seed=seed)
    rng = settings.stream("no law")
    states = STARTS[start](settings)
    films = film_with_coins(states, rng) if coins else film_by(TRUE_LAW, states, 4, micro_steps)
    if shuffled:
        films = np.stack([rng.permutation(film) for film in films])
    return outcome(lattice.learn_law(films), Form(), TRUE_LAW, Form(micro_steps=micro_steps))


def learn_from_blobs(label: str, seed: int, from_truth: bool, damping: float) -> Record:
    """Is it the blobs that hide a secret law, or our search? Give the search more help."""
    true = random_law(seed)
    films = film_by(true, blobs(Filming(seed=seed)))
    learned = fit_law(films, Form(), true.chances if from_truth else BITS, damping)
    return outcome(learned, Form(), true, Form())


def _likeliest_moves(films: Frames) -> list[Form]:
    """The three of the 126 sets of directions that fit frame 1 best, after a brief fit each."""

    def error(form: Form) -> float:
        evidence = Evidence(films[:2], form)
        guess = np.append(BITS, 0)
        for _ in range(2):
            guess = evidence.improved(guess, np.array([0]), last=1, damping=DAMPING)
        return float(((evidence.expect(guess, [1], last=1) - films[1, 1]) ** 2).sum())

    return sorted((Form(moves=moves) for moves in combinations(POSSIBLE_MOVES, 4)), key=error)[:3]


def learn_with_less(label: str, seed: int, secret: bool, withheld: str) -> Record:
    """Learn from speckle without the "start", the "directions" or the number of "micro-steps"."""
    settings = Filming(seed=seed)
    true = _law(secret, seed)
    true_form = Form(micro_steps=1 + seed % 3) if withheld == "micro-steps" else Form()
    films = film_by(true, speckle(settings), micro_steps=true_form.micro_steps)
    start = settings.stream("start").random((16, 4)) if withheld == "start" else BITS
    if withheld == "directions":
        forms = _likeliest_moves(films)
    elif withheld == "micro-steps":
        forms = [Form(micro_steps=steps) for steps in POSSIBLE_MICRO_STEPS]
    else:
        forms = [Form()]
    fits = {form: fit_law(films, form, start) for form in forms}
    best = min(forms, key=lambda form: (not fits[form].found, fits[form].misfit))
    return outcome(fits[best], best, true, true_form)


@dataclass
class Forward:
    """The law with inference, by any table, as a model that the audit can call."""

    law: Law | None

    def rollout(self, frames: Frames, steps: int, rng: np.random.Generator) -> Frames:
        return by_law(frames, steps, Inferred(law=self.law))


@dataclass
class Backward:
    """The same, going back in time from a film's last two frames."""

    law: Law | None

    def rollout(self, frames: Frames, steps: int, rng: np.random.Generator) -> Frames:
        starts = lattice.infer_start(frames[:, ::-1], LAST, self.law)
        return np.stack([expected_film(start, steps - 1, self.law)[::-1] for start in starts])


def audit_table(label: str, table: str, protocol: int) -> Record:
    """Audit the law with inference, with the "true" collision, the "learned" one or "none"."""
    if table == "learned":
        law: Law | None = lattice.learn_law(lattice.Study().videos)
    else:
        law = FREE_FLIGHT if table == "none" else None
    return as_row(audit_lattice(Forward(law), backward=Backward(law)))


def matter_kept(label: str, model: str) -> Record:
    """How far a model's total has drifted by the last frame of each held-out run.

    `share` is the part of its squared error, over all frames, that is due to the total.
    """
    study = rivals.add_rivals(lattice.Study())
    truth = study.scene("held_out").truth
    if model in ("rounded", "unrounded"):
        law = lattice.learn_law(study.videos)
        table = law.chances if model == "rounded" else law.history[-1].astype(np.float32)
        film = ExpectedFilm(LAST, LAST + 1, truth.shape[2:])
        frames = np.stack([film.forward(spread(video[:1] / 64, 4), table) for video in truth])
    else:
        frames = study.run(model, "held_out").frames
    errors = frames.astype(float) - truth
    mean_errors = errors.mean(axis=(2, 3))
    drift = mean(np.abs(mean_errors[:, -1]) / truth[:, -1].mean(axis=(1, 2)))
    return as_record({"drift": drift, "share": float((mean_errors**2).mean() / (errors**2).mean())})


def _jobs(label: str, seeds: range, start: str, secret: bool, **changes: float) -> list[Record]:
    usual = {"start": start, "secret": secret, "videos": 200, "block": 4, "noise": 0}
    return [{"label": label, "seed": seed, **usual, **changes} for seed in seeds]


def _both(**changes: float) -> list[Record]:
    return [
        *_jobs("true law, blobs", SEEDS, "blobs", False, **changes),
        *_jobs("secret laws, speckle", SEEDS, "speckle", True, **changes),
    ]


FITS = Sweep(
    "lattice_law",
    learn,
    [
        *_jobs("true law, blobs", FRESH_SEEDS[:20], "blobs", False),
        *_jobs("secret laws, speckle", FRESH_SEEDS, "speckle", True),
        *_jobs("secret laws, blobs", FRESH_SEEDS[:10], "blobs", True),
        *_jobs("secret laws, evened blobs", FRESH_SEEDS[:10], "evened blobs", True),
        *(job for videos in VIDEOS for job in _both(videos=videos)),
        *(job for block in BLOCKS for job in _both(block=block)),
        *(job for noise in NOISE for job in _both(noise=noise)),
    ],
    minutes=3,
)

HELPED = Sweep(
    "lattice_law_blobs",
    learn_from_blobs,
    [
        {"label": label, "seed": seed, "from_truth": from_truth, "damping": damping}
        for label, from_truth, damping in (
            ("bolder steps", False, DAMPING / 100),
            ("started at the true table", True, DAMPING),
        )
        for seed in FRESH_SEEDS[:10]
    ],
    minutes=0.3,
)

_LAWLESS: dict[str, Record] = {
    "frames in a shuffled order": {"shuffled": True},
    "one micro-step to a frame": {"micro_steps": 1},
    "three micro-steps to a frame": {"micro_steps": 3},
    "head-on pairs turn with chance ½": {"coins": True},
}
NO_LAW = Sweep(
    "lattice_no_law",
    learn_from_no_law,
    [
        {"label": label, "seed": seed, "start": start}
        | {"micro_steps": 2, "coins": False, "shuffled": False}
        | changes
        for label, changes in _LAWLESS.items()
        for start in ("blobs", "speckle")
        for seed in SEEDS[:3]
    ],
    minutes=0.5,
)

LESS_GIVEN = Sweep(
    "lattice_law_given",
    learn_with_less,
    [
        {"label": withheld, "seed": seed, "secret": secret, "withheld": withheld}
        for withheld, secret, seeds in (
            ("start", False, FRESH_SEEDS[:10]),
            ("start", True, FRESH_SEEDS[:10]),
            ("directions", True, SEEDS),
            ("micro-steps", True, FRESH_SEEDS[:6]),
        )
        for seed in seeds
    ],
    minutes=1,
)

_TABLES = {"true law": "true", "learned table": "learned", "no collisions": "none"}
AUDITS = Sweep(
    "lattice_law_audit",
    audit_table,
    [{"label": label, "table": table, "protocol": PROTOCOL} for label, table in _TABLES.items()],
    minutes=0.5,
)

_MODELS = {
    "learned table": "rounded",
    "the same, before rounding": "unrounded",
    "linear map": "linear map",
    "plain network": "network",
    "conserving network": "conserving network",
}
MATTER = Sweep(
    "lattice_law_matter",
    matter_kept,
    [{"label": label, "model": model} for label, model in _MODELS.items()],
    minutes=0.2,
)
