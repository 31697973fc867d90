"""`Study`: one seed's training videos, models, scenes and runs, each made when first asked for.

This is the object that most chapters on the lattice gas start from. A *scene* is a batch of starts
of the true gas, and a *run* is the video that a model predicts for one. The *registered* models and
scenes are those that the book's twelve predictions, written down in advance, are about:
`Study.model` and `Study.scene` explain their names. A study remembers their runs, so that the
predictions can share the work.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Literal, overload

from wmlib.errors import InputError, expect, unknown
from wmlib.lattice import scenarios
from wmlib.lattice.models import runner
from wmlib.lattice.models.mosaic import Attribution, Mosaic
from wmlib.lattice.models.recall import Recall
from wmlib.lattice.models.rule import LearnedRule
from wmlib.lattice.models.runner import AnyModel, Run
from wmlib.lattice.models.world import World, WorldFromPicture
from wmlib.lattice.world.arrays import Frames
from wmlib.lattice.world.camera import STEPS_PER_FRAME
from wmlib.lattice.world.scene import Scene
from wmlib.lattice.world.settings import Filming, Settings

MODELS: dict[str, Callable[[Study], AnyModel]] = {
    "W": lambda study: World(),
    "W′": lambda study: WorldFromPicture(),
    "V1": lambda study: Recall(study.videos, study.settings.block),
    "V2": lambda study: Mosaic(study.videos, study.settings.block),
    "V3": lambda study: LearnedRule(
        study.training.states, micro_steps=STEPS_PER_FRAME * (study.settings.frames - 1)
    ),
    "V1b": lambda study: Recall(study.videos[:, ::-1], study.settings.block),
    "V2b": lambda study: Mosaic(study.videos[:, ::-1], study.settings.block),
}
TWINS = {"V1": "V1b", "V2": "V2b"}  # a model, and the same model fitted to reversed videos
SCENES: dict[str, Callable[[Study], Scene]] = {
    "replay": lambda study: scenarios.replay(study.settings),
    "held_out": lambda study: scenarios.held_out(study.settings),
    "word": lambda study: scenarios.word(study.settings),
    "slit": lambda study: scenarios.slit(study.settings),
    "replay_hole": lambda study: study.scene("replay").with_hole(),
    "held_out_hole": lambda study: study.scene("held_out").with_hole(),
    "reverse": lambda study: study.scene("word").reversed(),
}


def _with_primes(name: str) -> str:
    """A model's name, in which an apostrophe may stand for the prime that few keyboards have."""
    expect("A model's name", name, str)
    return name.replace("'", "′").replace("’", "′")


class Study:
    """The training videos, models and scenes of one seed. Each is made when first asked for.

    Parameters
    ----------
    settings : Filming, optional
        Settings to start from. By default they are the registered ones.
    **parameters : int
        Settings to change, by name: `seed` (0), `videos` in the training set (200), the lattice's
        `size` in sites (128), `frames` in a video (30), and the side of the `block` of sites that
        makes one pixel (4).
    """

    def __init__(self, settings: Filming | None = None, /, **parameters: int) -> None:
        if settings is not None and not isinstance(settings, Filming):
            raise InputError(f"Name each parameter, as in Study(seed=1) (got {settings!r}).")
        if settings is None or parameters:
            settings = Settings(**(dict(settings or {}) | parameters))
        self._settings = settings
        self._models: dict[str, AnyModel] = {}
        self._twins = dict(TWINS)
        self._scenes: dict[str, Scene] = {}
        self._runs: dict[tuple[str, str], Run] = {}

    def __repr__(self) -> str:
        return f"Study({self.settings})"

    @property
    def settings(self) -> Filming:
        """The settings, which are read-only because the study remembers what it made with them."""
        return self._settings

    @cached_property
    def training(self) -> Scene:
        """The training runs, with their true states."""
        return scenarios.training(self.settings)

    @property
    def videos(self) -> Frames:
        """The training videos, (videos, frames, h, w). They are read-only."""
        return self.training.truth

    @overload
    def model(self, name: Literal["V2"]) -> Mosaic: ...
    @overload
    def model(self, name: Literal["V3"]) -> LearnedRule: ...
    @overload
    def model(self, name: str) -> AnyModel: ...
    def model(self, name: str) -> AnyModel:
        """A model by its name. A registered one is fitted to this study's training set.

        Parameters
        ----------
        name : str
            One of the registered models:

            - "W", the true law, given the true state;
            - "W′" or "W'", the true law, given a state that is guessed from the first frame;
            - "V1", recall, which copies whole training frames;
            - "V2", the mosaic, which copies single blocks;
            - "V3", a rule that is learned from the particles themselves;
            - "V1b" and "V2b", which are V1 and V2 fitted to videos played backward.

            After `rivals.add_rivals`, also "repeat", "ensemble", "inferred law", "linear map",
            "network", "one-frame network", "sampling network", "conserving network",
            "varied network", "diffusion network" and "descent rule". After `add`, also the name
            that you gave. An added model's name followed by "b" is its backward twin.

        Returns
        -------
        Model
            The same object at every call.
        """
        name = _with_primes(name)
        if name not in self._models:
            if name not in MODELS:
                raise unknown("model", name, MODELS | self._models)
            self._models[name] = MODELS[name](self)
        return self._models[name]

    def add(self, name: str, model: AnyModel, backward: AnyModel | None = None) -> None:
        """Put another model beside the registered ones. It changes none of their results.

        Parameters
        ----------
        name : str
            The name by which to run it. A model that was added under this name is replaced.
        model : Model
            The model, ready to run.
        backward : Model, optional
            Its twin for the reverse scenario, such as a copy that was trained on videos played
            backward. The twin is called `name` followed by "b". By default it is `model` itself.
        """
        name = _with_primes(name)
        twin = f"{name}b"
        if name in MODELS:
            raise InputError(f"{name} is a registered model: choose another name.")
        if twin in self._twins:  # such as "we" after "web"
            raise InputError(f"The twin of {name!r} would replace {twin!r}: choose another name.")
        self._models[name] = model
        self._models[twin] = model if backward is None else backward
        self._twins[name] = twin

    def twin(self, name: str) -> str:
        """Which model to use in place of another when time runs backward.

        Parameters
        ----------
        name : str
            A model's name.

        Returns
        -------
        str
            The name of its backward twin, or `name` itself if it needs none.
        """
        name = _with_primes(name)
        return self._twins.get(name, name)

    def scene(self, name: str) -> Scene:
        """A registered scenario by its name.

        Parameters
        ----------
        name : str
            One of these:

            - "replay", the first 20 training runs;
            - "held_out", 20 new runs of the same kind;
            - "word", gas in the shape of the word WORLD;
            - "slit", gas that escapes through a slit in a wall;
            - "replay_hole" and "held_out_hole", in which a disk is emptied at frame 10;
            - "reverse", the word's run from its last frame back to its first.

        Returns
        -------
        Scene
            The same object at every call.
        """
        if name not in self._scenes:
            if name not in SCENES:
                raise unknown("scenario", name, SCENES)
            self._scenes[name] = SCENES[name](self)
        return self._scenes[name]

    def run(self, model: str, scene: str | Scene) -> Run:
        """Run a model on a scene. The two names and the study's seed fix its random numbers.

        Parameters
        ----------
        model : str
            Any name that `Study.model` takes.
        scene : str or Scene
            Any name that `Study.scene` takes, or a scene of your own.

        Returns
        -------
        Run
            The model's read-only `frames`, (runs, frames, h, w), with the `scene`, its `notes` and
            its `last` state.
        """
        model = _with_primes(model)
        if isinstance(scene, Scene):
            run = runner.run(self.model(model), scene, self.settings.stream(model, scene.name))
            run.frames.flags.writeable = False
            return run
        expect("A scenario's name", scene, str)
        if model not in MODELS:  # an added model may have been changed since its last run
            return self.run(model, self.scene(scene))
        if (model, scene) not in self._runs:
            self._runs[model, scene] = self.run(model, self.scene(scene))
        return self._runs[model, scene]

    @cached_property
    def attribution(self) -> Attribution:
        """The training example that each block of the mosaic's held-out runs was copied from."""
        return self.model("V2").attribute(self.run("V2", "held_out"))
