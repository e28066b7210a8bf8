"""An agent's memory of facts: the store, two ways to search it, and its defences."""
