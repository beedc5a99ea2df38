"""What the shipped tables say about torch, large wheels and libraries."""
