# The mid tier alone.
agent: inner
model: mid
