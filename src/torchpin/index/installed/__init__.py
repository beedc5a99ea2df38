"""An installed environment as an index, read from its files. None of its code runs."""
