"""The neural models, ICODEN and BPNet, and the code that trains them.

Each model's settings become a `TrainingTask`, which a trainer runs: `KernelTrainer` on compiled CPU
code, or `NetworkStack` on PyTorch. A *stack* is several networks held along the leading axis of
each tensor. A *pack* is several models that a search advances one epoch at a time.
"""
