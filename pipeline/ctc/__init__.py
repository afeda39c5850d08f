"""Serving a CTC model: its network, the prefix beam search, and the alignment that times its words."""
