"""N-gram models of words: estimated from text, stored as ARPA, and looked up by the start of a word."""
