"""Model cards: a page for each version, which is also its description in MLflow."""

from __future__ import annotations

import json
from pathlib import Path

import msgspec

from zoo.agent import atomic
from zoo.agent.manifest import STATISTICS, Manifest
from zoo.registry.index import Entry, Version
from zoo.spec.masking import mask
from zoo.spec.workspace import Workspace


def card_path(workspace: Workspace, entry: Entry, version: Version) -> Path:
    return workspace.registry / "cards" / entry.name / f"{version.number}.md"


def write_card(workspace: Workspace, entry: Entry, version: Version, manifest: Manifest) -> None:
    path = card_path(workspace, entry, version)
    path.parent.mkdir(parents=True, exist_ok=True)
    atomic.write_bytes(path, card(entry, version, manifest).encode())


def card(entry: Entry, version: Version, manifest: Manifest) -> str:
    """Free text from the manifest appears only as JSON in a code block, so it stays text."""
    label, score = entry.label(version), version.score
    spec = mask(msgspec.to_builtins(manifest.spec))
    # The rest of these two are paths of the machine that trained it.
    spec |= {"parent": manifest.spec.parent and manifest.spec.parent.digest, "reporting": None}
    spec = {k: v for k, v in spec.items() if v not in (None, [], {})}
    made_with = mask(msgspec.to_builtins(manifest.runtime)) | manifest.versions
    normalised = "yes, inside the agent" if STATISTICS in manifest.files else "no"
    exact = "" if manifest.exact else " Its run was resumed inexactly, so that will not match."
    return f"""# {entry.name}, version {version.number}

| | |
|---|---|
| Score | {score} |
| Scored on | {score.episodes} episodes, from seed {score.seed} on |
| Trained for | {manifest.timesteps:,} steps with seed {manifest.spec.seed} |
| Normalisation | {normalised} |
| Digest | `{version.digest}` |

```python
import zoo

agent = zoo.load("{label}")
action, state = agent.predict(agent.make_env().reset(seed=0)[0])
```

`zoo eval {label} --episodes {score.episodes} --seed {score.seed}` gives the score again, and
`zoo reproduce {label}` trains the agent again and compares the bits.{exact}

## Spec

```json
{json.dumps(spec, indent=2)}
```

## Made with

```json
{json.dumps({k: v for k, v in made_with.items() if v not in (None, {})}, indent=2)}
```
"""
