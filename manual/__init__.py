"""Builds the manual's site. It is no part of the package."""
