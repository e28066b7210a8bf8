# Claude where there is a key for it, else the local model. Agents, benchmarks and gates that need a real model never fall back.
choose:
  if_set: [ANTHROPIC_API_KEY, ANTHROPIC_AUTH_TOKEN]
  if_given: [name, provider, base_url, key_command, batch]
  then: sonnet
  else: local
  notes:
    sonnet: model=auto chose sonnet.
    local: model=auto chose the local model, since ANTHROPIC_API_KEY is not set.
