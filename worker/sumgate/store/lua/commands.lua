-- Runs plain commands, for when a full Redis has refused them outside a script.
return run_all(args.commands)
