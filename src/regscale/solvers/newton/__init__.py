"""Every loss but squared error, by proximal Newton steps."""
