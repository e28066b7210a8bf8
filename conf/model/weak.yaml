# The cheaper sibling of `model=`: Haiku for Claude. It is model.tiers.weak laid over that model.
tier: weak
