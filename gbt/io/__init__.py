"""Model files, and the peers' models in and out."""
