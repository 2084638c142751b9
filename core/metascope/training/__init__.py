"""The fit loop, the record of a run, its evaluation and its explanation."""
