"""Neural networks, trained on a compiled kernel or as stacks of tensors, alone or in packs."""
