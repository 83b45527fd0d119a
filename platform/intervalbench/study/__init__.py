"""From a study file to a plan, and from the plan to results in a store."""
