"""ICODEN's solver on PyTorch, for GPUs and any depth. All rows of a stack take each step at
once."""
