-- Runs plain commands, for when a full Redis has refused them outside a script.
-- args: commands
-- Returns their replies.
local replies = {}
for i, command in ipairs(args.commands) do replies[i] = call(unpack(command)) end
return replies
