# Maskable PPO. RL Zoo has no values for it, and these are not tuned.

Taxi-v4:
  n_timesteps: 300_000
  policy: MlpPolicy
  n_envs: 8
  env_wrapper: zoo.wrappers.MasksFromInfo
  normalize: {norm_obs: false}
  learning_rate: 0.001
  n_steps: 128
  batch_size: 256
  n_epochs: 4
  gae_lambda: 0.8
  ent_coef: 0.01

# --- Any other env ---

default:
  n_timesteps: 1_000_000
  policy: MlpPolicy
