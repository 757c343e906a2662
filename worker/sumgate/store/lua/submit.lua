-- Adds messages to the input for as long as the backlog has room.
-- args: messages, limit (optional)
-- Returns the ids of those that were added.
local room = (args.limit or math.huge) - call('XLEN', key.input) - inbox_length()
  - call('ZCARD', key.due .. 'regenerate') - call('ZCARD', key.due .. 'translate')
local ids = {}
for i = 1, math.min(room, #args.messages) do
  ids[i] = call('XADD', key.input, '*', 'data', args.messages[i])
end
return ids
