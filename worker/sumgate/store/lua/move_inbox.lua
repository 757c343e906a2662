-- Moves messages from the list to the stream, where a crash can't lose them.
-- args: max_entries, max_bytes
-- Returns how many were moved.
local moved, bytes = 0, 0
while moved < args.max_entries and bytes < args.max_bytes do
  local message = call('LINDEX', key.inbox, 0)
  if not message then break end
  -- Added before it is removed: a full Redis then refuses the script before it changes anything.
  call('XADD', key.input, '*', 'data', message)
  call('LPOP', key.inbox)
  moved, bytes = moved + 1, bytes + #message
end
return moved
