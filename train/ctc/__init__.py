"""The CTC family's side of training, and the pretraining of wav2vec 2.0."""
