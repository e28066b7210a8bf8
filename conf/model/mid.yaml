# `model=` itself, as the middle tier: model.tiers.mid is laid over it.
tier: mid
