# For a user's subclass of OnPolicyAlgorithm or OffPolicyAlgorithm. Its own defaults give the rest.

default:
  n_timesteps: 1_000_000
