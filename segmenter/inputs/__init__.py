"""Opening what users give, of whatever kind: the one place where the readers and the profiles meet."""
