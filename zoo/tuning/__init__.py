"""The parts of `zoo tune`.

Only the launcher talks to Optuna: workers just train and score. So an image needs no Optuna, no
database driver and no password.
"""
