"""Fit, tune and compare prediction models for interval-censored survival data.

Each command of the ``intervalbench`` program is one function here. It takes a DataFrame wherever
the command takes a file, and makes the same checks. The estimators are in `intervalbench.models`.
"""

import lazy_loader

# The names are listed in __init__.pyi. Each is imported on first use, so that this import is quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
