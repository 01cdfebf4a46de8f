"""Saves and restores the state that a stopped run needs to resume exactly."""
