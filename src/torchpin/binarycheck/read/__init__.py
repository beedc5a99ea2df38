"""Reads compiled files without loading them."""
