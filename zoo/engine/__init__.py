"""The only importer of torch and SB3: envs, models, training and evaluation."""

from zoo.engine.compat.triton import isolate_triton

# At import, because a user's config or env module may load MuJoCo and Triton before any job starts.
isolate_triton()
