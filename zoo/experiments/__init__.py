"""Sets of runs: requests, sessions, sweep grids, the DVC pipeline and benchmarks."""
