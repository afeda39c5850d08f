"""One file a command: a plain Python function that joins the other packages."""
