"""What the worker's tasks do: each joins the store, the policy and a back end."""
