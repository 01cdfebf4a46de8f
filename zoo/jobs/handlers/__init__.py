"""The functions that run jobs. Each takes a job struct, emits events and returns a result struct.

They import the engine inside the function, because the launcher imports them too and needs no
torch. Images of earlier releases receive the same JSON, so a field can be added but not renamed.
"""
