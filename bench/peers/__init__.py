"""The fastest few lines of unchecked NumPy we know for each job. A faster one is always welcome."""
