agent: hierarchy
