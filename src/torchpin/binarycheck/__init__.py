"""The binary check: whether the compiled code in the chosen wheels can load and run."""
