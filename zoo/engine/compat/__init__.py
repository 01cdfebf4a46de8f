"""The uses of private APIs, in one module for each library.

tests/engine/compat checks each assumption, and pyproject.toml ends the libraries' version ranges at
the releases that those tests have passed on.
"""
