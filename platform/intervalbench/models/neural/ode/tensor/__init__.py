"""ICODEN's solver on PyTorch, for GPUs and any depth. All rows take each step together."""
