# The bundled ADD-style skill, with the prompt that tells the agent to follow it.
skill: skills/add.md
prompt: add
