# @package _global_
# Search engines block a burst of queries.
concurrency: 3
