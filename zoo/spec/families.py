"""One record for each supported env family. No other module tests a family's name."""

from __future__ import annotations

import re
from dataclasses import dataclass

_RESUME = "zoo.engine.resume.families"
# The games that ale-py also registers under a bare name, such as Pong-v4.
_ATARI_GAMES = (
    "Adventure|AirRaid|Alien|Amidar|Assault|Asterix|Asteroids|Atlantis|BankHeist|BattleZone"
    "|BeamRider|Berzerk|Bowling|Boxing|Breakout|Carnival|Centipede|ChopperCommand|CrazyClimber"
    "|Defender|DemonAttack|DoubleDunk|ElevatorAction|Enduro|FishingDerby|Freeway|Frostbite|Gopher"
    "|Gravitar|Hero|IceHockey|Jamesbond|JourneyEscape|Kangaroo|Krull|KungFuMaster|MontezumaRevenge"
    "|MsPacman|NameThisGame|Phoenix|Pitfall|Pong|Pooyan|PrivateEye|Qbert|Riverraid|RoadRunner"
    "|Robotank|Seaquest|Skiing|Solaris|SpaceInvaders|StarGunner|Tennis|TimePilot|Tutankham|UpNDown"
    "|Venture|VideoPinball|WizardOfWor|YarsRevenge|Zaxxon"
)


@dataclass(frozen=True)
class Family:
    name: str
    module: str
    """Holds the family's env classes. Importing it registers their ids."""
    distributions: tuple[str, ...]
    extra: str | None
    example_env: str
    id_pattern: str
    """Recognises its ids where the simulator is not imported."""
    catalogue_key: str | None = None
    """The config entry for those of its envs that have no entry of their own."""
    stochastic: bool = False
    """Whether agents are scored on sampled actions: greedy ones get stuck in loops here."""
    reports_success: bool = False
    ends_episodes: bool = False
    """Whether its envs limit their episodes themselves, without Gymnasium's TimeLimit."""
    own_frame_skips: tuple[tuple[str, int | tuple[int, int]], ...] = ()
    """Patterns of ids, each with its `frameskip` argument. The first that matches counts."""
    needs_opengl: bool = False
    """Whether rendering needs an OpenGL context."""
    registered_by_rl_zoo: bool = True
    usual_wrappers: tuple[tuple[str, ...], ...] = (
        ("sb3_contrib.common.wrappers.TimeFeatureWrapper",),
    )
    """The wrapper stacks to try for an imported agent that does not name its own."""
    wrapper_for_spaces: str | None = None
    """The usual fix, if SB3 cannot read its observations as they are."""
    resume_class: str = f"{_RESUME}.Family"
    """Makes an episode replayable from its start and its actions."""
    resume_modules: tuple[str, ...] = ()
    """The modules whose envs need `resume_class`, if not all of `module` does."""


FAMILIES = (
    Family(
        "classic control",
        "gymnasium.envs.classic_control",
        (),
        None,
        "CartPole-v1",
        r"(CartPole|MountainCar|MountainCarContinuous|Pendulum|Acrobot)(NoVel)?-v",
        resume_class=f"{_RESUME}.PlainPython",
    ),
    Family(
        "Box2D",
        "gymnasium.envs.box2d",
        ("box2d",),
        "box2d",
        "LunarLander-v3",
        r"(LunarLander(Continuous)?(NoVel)?|BipedalWalker(Hardcore)?|CarRacing)-v",
        resume_class=f"{_RESUME}.ReusedBox2DWorld",
        resume_modules=("gymnasium.envs.box2d.bipedal_walker", "gymnasium.envs.box2d.car_racing"),
    ),
    Family(
        "MuJoCo",
        "gymnasium.envs.mujoco",
        ("mujoco",),
        "mujoco",
        "HalfCheetah-v4",
        r"(Ant|HalfCheetah|Hopper|Humanoid(Standup)?|Inverted(Double)?Pendulum|Pusher|Reacher"
        r"|Swimmer|Walker2d)-v",
        needs_opengl=True,
    ),
    Family(
        "Fetch",
        "gymnasium_robotics",
        ("gymnasium-robotics", "mujoco"),
        "fetch",
        "FetchPush-v4",
        r"Fetch",
        reports_success=True,
        needs_opengl=True,
        registered_by_rl_zoo=False,
    ),
    Family(
        "Atari",
        "ale_py",
        ("ale-py", "opencv-python-headless"),
        "atari",
        "PongNoFrameskip-v4",
        rf"ALE/|\w+NoFrameskip-v|({_ATARI_GAMES})-v[04]$",
        catalogue_key="atari",
        own_frame_skips=(
            (r"NoFrameskip-v", 1),
            (r"ALE/", 4),
            (rf"({_ATARI_GAMES})-v[04]$", (2, 5)),
        ),
        ends_episodes=True,
        stochastic=True,
        resume_class=f"{_RESUME}.Atari",
    ),
    Family(
        "PyBullet",
        "pybullet_envs_gymnasium",
        ("pybullet", "pybullet-envs-gymnasium"),
        "pybullet",
        "AntBulletEnv-v0",
        r"\w+BulletEnv-v",
        resume_class=f"{_RESUME}.PyBullet",
    ),
    Family(
        "Panda",
        "panda_gym",
        ("panda-gym", "pybullet"),
        "panda",
        "PandaReach-v3",
        r"Panda",
        reports_success=True,
        resume_class=f"{_RESUME}.Panda",
    ),
    Family(
        "MiniGrid",
        "minigrid",
        ("minigrid",),
        "minigrid",
        "MiniGrid-DoorKey-5x5-v0",
        r"MiniGrid-|BabyAI-",
        stochastic=True,
        ends_episodes=True,
        wrapper_for_spaces="minigrid.wrappers.FlatObsWrapper",
        usual_wrappers=(
            ("minigrid.wrappers.FlatObsWrapper",),
            ("minigrid.wrappers.ImgObsWrapper",),
            ("minigrid.wrappers.RGBImgPartialObsWrapper", "minigrid.wrappers.ImgObsWrapper"),
        ),
    ),
    Family(
        "parking",
        "highway_env",
        ("highway-env",),
        "parking",
        "parking-v0",
        r"parking-",
        ends_episodes=True,
        reports_success=True,
    ),
)


def family_of_id(env: str) -> Family | None:
    """The family that an id points to, without importing any simulator."""
    module, _, env_id = env.rpartition(":")
    if module and family_of_module(module) is None:  # the user's module registers it
        return None
    return next((family for family in FAMILIES if re.match(family.id_pattern, env_id)), None)


def family_of_module(module: str) -> Family | None:
    return next((family for family in FAMILIES if module.startswith(family.module)), None)


def samples_actions(family: Family | None) -> bool:
    """The default of `eval`, `predict` and serving alike. False means greedy actions."""
    return family is not None and family.stochastic
