"""Meta-GNN and the baselines it is compared with."""
