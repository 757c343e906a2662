-- Moves messages from the list to their streams, where a crash can't lose them.
-- Returns how many were moved.
-- include input
local moved, bytes = 0, 0
while moved < PAGE_ENTRIES and bytes < PAGE_BYTES do
  local message = call('LINDEX', key.inbox, 0)
  if not message then break end
  local stream, length = input_lane(stated_priority(message))
  call('XADD', length and stream or key.input, '*', 'data', message)
  call('LPOP', key.inbox)
  moved, bytes = moved + 1, bytes + #message
end
return moved
