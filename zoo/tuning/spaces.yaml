# What `zoo tune` searches; docs/tuning.md has the notation. Most ranges follow RL Baselines3 Zoo
# 2.9.2 (Antonin Raffin and contributors, MIT licence). gamma and gae_lambda, and ARS's learning
# rate, reach further, to where the catalogue's own values lie.
# SB3's default comes first among the choices of a key in policy_kwargs.

gradient_methods: &gradient_methods
  learning_rate: {low: 1e-5, high: 2e-3, scale: log}
  gamma: {low: 0.9, high: 0.9999, scale: near_one}

on_policy: &on_policy
  <<: *gradient_methods
  n_steps: {low: 32, high: 4096, scale: powers_of_two}
  gae_lambda: {low: 0.8, high: 0.9999, scale: near_one}
  policy_kwargs.net_arch: {choices: [[64, 64], [256, 256]]}
  policy_kwargs.activation_fn: {choices: [nn.Tanh, nn.ReLU]}

a2c: &a2c
  <<: *on_policy
  n_steps: {low: 4, high: 2048, scale: powers_of_two}
  ent_coef: {low: 1e-8, high: 0.1, scale: log}
  max_grad_norm: {low: 0.3, high: 2}

ppo: &ppo
  <<: *a2c
  n_steps: {low: 32, high: 4096, scale: powers_of_two}
  batch_size: {low: 4, high: 1024, scale: powers_of_two}
  clip_range: {choices: [0.1, 0.2, 0.3, 0.4]}
  n_epochs: {choices: [1, 5, 10, 20]}
  policy_kwargs.net_arch: {choices: [[64, 64], [64], [256, 256]]}

ppo_lstm:
  <<: *ppo
  policy_kwargs.lstm_hidden_size: {choices: [256, 128, 64, 32, 16]}
  policy_kwargs.enable_critic_lstm: {choices: [true, false]}

trpo:
  <<: *on_policy
  batch_size: {low: 4, high: 1024, scale: powers_of_two}
  n_critic_updates: {low: 5, high: 30}
  cg_max_steps: {low: 5, high: 30}
  target_kl: {low: 0.001, high: 0.1, scale: log}

off_policy: &off_policy
  <<: *gradient_methods
  batch_size: {low: 4, high: 2048, scale: powers_of_two}
  train_freq: {low: 1, high: 10}
  gradient_steps: {low: 1, high: 1, share_of: train_freq}
  policy_kwargs.net_arch: {choices: [[256, 256], [64, 64], [400, 300]]}

sac: &sac
  <<: *off_policy
  tau: {low: 0.001, high: 0.08, scale: log}

tqc:
  <<: *sac
  policy_kwargs.n_quantiles: {low: 5, high: 50}
  top_quantiles_to_drop_per_net: {low: 0, high: 4}

crossq:
  <<: *off_policy
  policy_delay: {low: 1, high: 4}
  policy_kwargs.net_arch:
    choices: [{pi: [256, 256], qf: [1024, 1024]}, [256, 256], {pi: [256, 256], qf: [512, 512]}]

td3: &td3
  <<: *sac
  noise_type: {choices: [null, normal, ornstein-uhlenbeck]}
  noise_std: {low: 0, high: 0.5}
  policy_kwargs.net_arch: {choices: [[400, 300], [64, 64], [256, 256]]}

ddpg: *td3

dqn: &dqn
  <<: *off_policy
  gradient_steps: {low: 0.125, high: 1, scale: log, share_of: train_freq}
  exploration_final_eps: {low: 0, high: 0.2}
  exploration_fraction: {low: 0.001, high: 0.5}
  target_update_interval: {low: 1, high: 20_000, scale: log}
  policy_kwargs.net_arch: {choices: [[64, 64], [256, 256], [400, 300]]}

qrdqn:
  <<: *dqn
  policy_kwargs.n_quantiles: {low: 5, high: 200}

ars:
  learning_rate: {low: 1e-4, high: 0.1, scale: log}
  delta_std: {low: 0.01, high: 0.3}
  n_delta: {low: 4, high: 64, scale: powers_of_two}
  n_top: {low: 0.05, high: 1, share_of: n_delta}

# Added wherever the replay buffer is HER's.
her_replay_buffer:
  replay_buffer_kwargs.n_sampled_goal: {low: 1, high: 5}
  replay_buffer_kwargs.goal_selection_strategy: {choices: [future, final, episode]}
