"""One module for each command, holding a function of the same name.

Every module here is imported to print ``--help``, so libraries are imported inside functions.
"""
