"""Finding the few texts of a corpus that are worth scoring, for every job and for mining."""
