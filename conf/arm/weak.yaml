# The weak tier alone.
agent: inner
model: weak
