"""All text and HTML that is made from results."""
