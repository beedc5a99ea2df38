"""Fetches and reads compiled files without loading them."""
