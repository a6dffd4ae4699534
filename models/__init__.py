"""Networks, training loops, baselines and their registry."""
