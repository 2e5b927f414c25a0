"""Run-time controls, declared in harness.yaml."""
