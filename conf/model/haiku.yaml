use: anthropic
name: claude-haiku-5-5
