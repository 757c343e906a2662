"""What each threshold measures, how that is spread over answers, and which settings suit them."""
