"""Explains the errors of compiled code, from the log, the hardware tables and the binary check."""
