-- Runs plain commands in one step, which a full Redis allows too. Returns their replies.
return run_all(args.commands)
