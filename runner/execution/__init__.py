"""A trial's life, the scheduler, the meter and the budget."""
