"""The public functions: one module for each verb, and none imports another."""
