agent: guard
