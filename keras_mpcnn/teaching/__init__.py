"""Pairs that a larger model scores, for ours to learn from before it sees the labels."""
