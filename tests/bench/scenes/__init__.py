"""Scenes: a host, a victim and a disturbance, each played without sliced and with it."""
