# The add prompt, for an issue in a repository.
use: add_control_issue
system: >-
  You are a helpful assistant. Complete the task that you are given.
  Read the `add` skill first, and let it size the work.
  Nobody is there to answer questions, so decide for yourself and never stop to ask.
