use: anthropic
name: claude-sonnet-5-5
