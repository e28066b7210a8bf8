# Anthropic's list prices in US dollars per million tokens, as genai-prices 0.4.0 and LiteLLM 1.114 give them.
# A cache write costs 1.25 times the input. A model that is not here needs model.price; an unknown price is never 0.
claude-haiku-5-5: {input: 0.10, output: 0.50, cache_read: 0.01, long_prompt: 100000, long_factor: 5}
claude-sonnet-5-5: {input: 2, output: 10, cache_read: 0.10}
claude-opus-5-5: {input: 4, output: 20, cache_read: 0.20}
claude-fable-5-2: {input: 8, output: 40, cache_read: 0.20}
claude-fable-5-1: {input: 10, output: 50, cache_read: 0.25}
claude-sonnet-5: {input: 2, output: 10, cache_read: 0.20}
claude-opus-5: {input: 5, output: 25, cache_read: 0.50}
claude-opus-4-8: {input: 5, output: 25, cache_read: 0.50}
claude-sonnet-4-6: {input: 3, output: 15, cache_read: 0.30}
claude-haiku-4-5: {input: 1, output: 5, cache_read: 0.10}
claude-haiku-4-5-20251001: {input: 1, output: 5, cache_read: 0.10}
