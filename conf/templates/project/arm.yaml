# An arm is one way to solve a task: arm=my_skill selects this one, and arm=vanilla has no skill.
# It may also set its own model, effort, prompt, agent and delivery. What it leaves out comes from the command line.
skill: skills/my-skill
