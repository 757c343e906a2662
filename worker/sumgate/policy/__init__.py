"""What happens next to a chunk or a document. Pure: no network, no clock."""
