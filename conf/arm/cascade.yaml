agent: cascade
