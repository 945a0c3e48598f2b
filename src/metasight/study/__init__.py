"""The paper's experiment, its baselines and the Bayesian tests."""
