"""Starting, reaching and driving Ray. No other part of the package does any of these."""
