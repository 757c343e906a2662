-- Reads on in a stream, in small steps, so that large entries can't make a large page.
-- args: stream, after, last
local page, bytes = {}, 0
repeat
  local step = call('XRANGE', args.stream, '(' .. (page[1] and page[#page][1] or args.after), args.last, 'COUNT', 4)
  for _, entry in ipairs(step) do
    for _, text in ipairs(entry[2]) do bytes = bytes + #text end
    table.insert(page, entry)
  end
until #step == 0 or #page >= PAGE_ENTRIES or bytes >= PAGE_BYTES
return page
