"""Tools that an agent offers its model."""
