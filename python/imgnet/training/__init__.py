"""Training: one run, a sweep of them, and what they need from outside."""
