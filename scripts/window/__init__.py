"""Training the learned windows."""
