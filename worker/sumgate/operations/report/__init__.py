"""The report: `logs` finds events, `ledger` keeps them, `costs` and `comparison` count them."""
