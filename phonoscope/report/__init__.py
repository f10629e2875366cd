"""What a run writes under report/."""
