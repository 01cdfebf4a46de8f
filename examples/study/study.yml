- algos: optimism.OptimisticDQN
  envs: WindyWalk-v0
  n_seeds: 3
  tags: paper
  hyperparams: &dqn {learning_starts: 100, learning_rate: 3e-3, target_update_interval: 50}
  vary:
    optimism: [1, 10]
    env_kwargs.wind: [0, 0.2]
- algos: dqn
  envs: WindyWalk-v0
  n_seeds: 3
  tags: paper
  hyperparams: *dqn
  vary: &wind
    env_kwargs.wind: [0, 0.2]
- algos: a2c
  envs: WindyWalk-v0
  n_seeds: 3
  tags: paper
  vary: *wind
