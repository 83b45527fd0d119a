"""The pieces of icoden-plus."""
