"""Language tags, detection and the audit."""
