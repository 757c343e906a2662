"""From a raw answer to a verdict. Pure: no network, no model, no clock."""
