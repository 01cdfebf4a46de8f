"""Runs jobs where the engine is: in this process, a child process, a container or a Ray node."""
