"""Builds envs: ids, wrappers, worker processes and vector envs."""
