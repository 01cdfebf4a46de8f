"""Trains a spec into its run folder."""
