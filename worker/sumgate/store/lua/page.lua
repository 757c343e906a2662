-- Reads on in a stream, in small steps, so that large entries can't make a large page.
-- args: stream, after, last, max_entries, max_bytes, bare (true: leave out the fields)
-- Returns {{id, fields}, ...}.
local page, bytes, after = {}, 0, args.after
while #page < args.max_entries and bytes < args.max_bytes do
  local step = call('XRANGE', args.stream, '(' .. after, args.last, 'COUNT', 4)
  if #step == 0 then break end
  for _, entry in ipairs(step) do
    for _, text in ipairs(entry[2]) do bytes = bytes + #text end
    after = entry[1]
    page[#page + 1] = args.bare and {after, {}} or entry
  end
end
return page
