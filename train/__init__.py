"""The training loop, with the models and the correctors that it trains."""
