"""Build workloads: a request for a small service, and what the build does when it runs. The measures are ADD's."""
