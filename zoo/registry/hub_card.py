"""The model card of an agent on the Hub, with the metadata that its pages and searches read."""

from __future__ import annotations

import json
import shlex
from collections.abc import Mapping
from typing import Any

import msgspec
import yaml

from zoo.agent.manifest import Manifest
from zoo.registry.cards import predict_example
from zoo.spec.algorithms import is_own
from zoo.spec.evaluation import deciding_evaluation
from zoo.spec.masking import mask
from zoo.spec.names import own_names
from zoo.storage.hub import Address

_TASK = "reinforcement-learning"


def hub_card(
    address: Address, manifest: Manifest, results: Mapping[str, Any], *, video: str | None
) -> str:
    """`manifest` has passed the gate. Its free text appears only as JSON, so it stays text."""
    # The Hub refuses the colon of module:Env-v0 in a card's metadata.
    spec, env = manifest.spec, results["env"].rpartition(":")[2]
    title = spec.algo if is_own(spec.algo) else spec.algo.upper()
    score = f"{results['mean_reward']:.2f} +/- {results['std_reward']:.2f}"
    result = {
        "task": {"type": _TASK, "name": _TASK},
        "dataset": {"name": env, "type": env},
        "metrics": [{"type": "mean_reward", "name": "mean_reward", "value": score}],
    }
    metadata = {
        "library_name": "sb3-zoo",
        "pipeline_tag": _TASK,
        "tags": [env, _TASK, "deep-reinforcement-learning", "stable-baselines3"],
        "model-index": [{"name": title, "results": [result]}],
    }
    fields = msgspec.to_builtins(spec) | {"reporting": deciding_evaluation(spec)}
    settings = {k: v for k, v in fields.items() if v}
    details = {"results": dict(results), "spec": settings, "versions": manifest.versions}
    own_code = (
        "It names code of its author's, which is not in this repository. Loading lists those "
        "names, and goes on only once you trust each.\n\n"
    )
    player = f"The file [{video}]({video}) shows it playing.\n\n" if video else ""
    scoring = ["--episodes", str(results["episodes"]), "--seed", str(results["seed"])]
    return f"""---
{yaml.safe_dump(metadata, sort_keys=False)}---

# {title} on {env}

A Stable-Baselines3 agent in the format of sb3-zoo: safetensors, with no pickle. After
{manifest.timesteps:,} steps of training it scores **{score}** over {results["episodes"]} episodes.
Its digest is `{manifest.digest}`.

{player}{own_code if own_names(spec) else ""}```sh
{shlex.join(["zoo", "eval", str(address), *scoring])}
```

```python
import zoo

agent = zoo.load("{address}")
{predict_example(spec.algo)}
```

## Details

```json
{json.dumps(mask(details), indent=2)}
```
"""
