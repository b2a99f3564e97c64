"""Audio files as mono samples: decoded once, then read in windows."""
