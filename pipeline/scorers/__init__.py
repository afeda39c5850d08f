"""What steers the beam search: the domain's sentences, and its terms."""
