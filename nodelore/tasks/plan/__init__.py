"""What a run would take, and what a time limit drops."""
