"""Formats on disk: the run folder, agents, their manifest and the load gate."""
