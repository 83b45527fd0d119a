"""Study file to plan to Ray. No other part of the package imports Ray."""
