# The default: short and neutral, so that it suits any benchmark.
system: You are a helpful assistant. Complete the task that you are given.
