-- Adds messages to the input for as long as the backlog has room.
-- args: messages, retention, and optionally limit, document (which they all belong to) and asked
-- (for an answer: when its request was made)
-- Returns the ids of those that were added.
local notes = args.document and key.notes .. args.document
if args.asked then
  local forgotten = tonumber(call('HGET', notes, 'forgotten')) or 0
  if forgotten >= args.asked or call('EXISTS', key.document .. args.document) == 0 then return {} end
end
local stream = key.input
local room = (args.limit or math.huge) - call('XLEN', key.input) - inbox_length()
  - call('ZCARD', key.due .. 'regenerate') - call('ZCARD', key.due .. 'translate')
local ids = {}
for i = 1, math.min(room, #args.messages) do
  ids[i] = call('XADD', stream, '*', 'data', args.messages[i])
end
-- Whoever waits for the document must not take its past for the outcome of these messages.
if ids[1] and notes and not args.asked and call('EXISTS', notes, key.document .. args.document) > 0 then
  call('HSET', notes, 'sent', ids[#ids], 'sent_to', stream)
  call('PEXPIRE', notes, args.retention)
end
return ids
