"""Episodes to learn from: keeping them as plain arrays, and Minari's datasets."""
