"""Trains a spec and writes its run folder."""
