"""Says why each record of a result folder is as fast as it is. docs/explain.md gives the rules."""
