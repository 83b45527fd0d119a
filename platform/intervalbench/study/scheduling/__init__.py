"""Deciding which worker does what, and doing it. Nothing here calls Ray."""
