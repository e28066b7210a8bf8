# ADD's advice on testing an issue, without the skill.
use: issue
system: >-
  You are a helpful assistant. Complete the task that you are given.
  Nobody is there to answer questions, so decide for yourself and never stop to ask.
after: Run the existing tests nearest to your change. Keep them passing, and weaken none.
