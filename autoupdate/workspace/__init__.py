"""What a command reads, and where it may write."""
