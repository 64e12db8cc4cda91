"""Distillation: a larger model scores mined pairs, and ours learns from those scores."""
