"""The training loop, and the windows and model that it runs on."""
