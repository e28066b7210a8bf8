# For experiments that need tools, which the local model lacks: Claude where there is a key for it, else a script.
choose:
  if_set: [ANTHROPIC_API_KEY, ANTHROPIC_AUTH_TOKEN]
  if_given: [name, provider, base_url, key_command, batch]
  then: sonnet
  else: scripted
  notes:
    sonnet: model=auto_tools chose sonnet.
    scripted: model=auto_tools chose the scripted model, since ANTHROPIC_API_KEY is not set.
