# The stronger sibling of `model=`: Opus for Claude. It is model.tiers.top laid over that model.
tier: top
