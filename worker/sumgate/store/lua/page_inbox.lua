-- Reads the list from its tail, where workers that take from its head can't make it skip one.
-- args: skip, max_entries, max_bytes
-- Returns the messages, newest first.
local page, bytes = {}, 0
while #page < args.max_entries and bytes < args.max_bytes do
  local last = -1 - args.skip - #page
  local step = call('LRANGE', key.inbox, last - 3, last)
  if #step == 0 then break end
  for i = #step, 1, -1 do
    page[#page + 1] = step[i]
    bytes = bytes + #step[i]
  end
end
return page
