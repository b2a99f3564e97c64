"""Other people's audio encoders behind one interface, and the cache of their embeddings."""
