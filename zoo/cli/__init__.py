"""The command line: parse the flags, call the API, print, and map errors to exit codes."""
