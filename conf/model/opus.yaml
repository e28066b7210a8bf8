use: anthropic
name: claude-opus-5-5
