"""The worker's jobs: each joins the store, the policy and a back end."""
