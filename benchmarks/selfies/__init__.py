"""A selfie against a document: copies, cards, closed eyes and coverings."""
