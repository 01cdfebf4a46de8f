WindyWalk-v0:
  n_timesteps: 600
  policy_kwargs: {net_arch: [32]}
