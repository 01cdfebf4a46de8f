"""The three usual quantities, under the name that each of SB3's logs gives them."""

from __future__ import annotations

MONITOR_KEYS = {"reward": "r", "length": "l", "success": "is_success"}
EVALUATION_KEYS = {"reward": "results", "length": "ep_lengths", "success": "successes"}
METRIC_KEYS = {
    "reward": "rollout/ep_rew_mean",
    "length": "rollout/ep_len_mean",
    "success": "rollout/success_rate",
}
EVALUATION_METRIC_KEYS = {
    "reward": "eval/mean_reward",
    "length": "eval/mean_ep_length",
    "success": "eval/success_rate",
}
TITLES = {"reward": "Episode reward", "length": "Episode length", "success": "Success rate"}


def common_name(key: str) -> str:
    names = {own: name for keys in (MONITOR_KEYS, EVALUATION_KEYS) for name, own in keys.items()}
    return names.get(key, key)
