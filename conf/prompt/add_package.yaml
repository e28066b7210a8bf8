# The plain prompt, and the instruction to work by the skill that pilotspace-add installs.
system: >-
  You are a helpful assistant. Complete the task that you are given.
  Read .claude/skills/add/SKILL.md first, and let it size the work.
  Nobody is there to answer questions, so decide for yourself and never stop to ask.
