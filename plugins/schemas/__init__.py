"""Tool definitions: making them smaller, and reading them from OpenAPI."""
