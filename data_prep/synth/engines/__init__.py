"""The speech synthesizers. Each draws random numbers from a generator of its own, which only loading starts afresh."""
