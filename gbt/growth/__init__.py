"""One tree: the growth loop, and the splitters, queues and criteria that plug into it."""
