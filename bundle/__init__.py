"""Archives, redaction, reports and comparison."""
