"""From a user's files, or from phrase templates, to clips that are ready to train on."""
