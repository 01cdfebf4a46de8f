"""Copies run folders to MLflow and Weights & Biases, and reads runs back from MLflow."""
