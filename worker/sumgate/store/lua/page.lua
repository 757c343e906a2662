-- Reads on in a stream, in small steps, so that large entries can't make a large page.
-- args: stream, start, last, max_entries, max_bytes, max_fields (optional: of each entry only so
--   many, and of a long value only its two ends)
-- Returns {{id, fields}, ...}.
local END_BYTES = 16384

local function outline(fields)
  local kept = {}
  for i = 1, math.min(#fields, 2 * args.max_fields) do
    local text = fields[i]
    -- The line break keeps what is joined from passing for whole JSON.
    kept[i] = #text > 2 * END_BYTES and text:sub(1, END_BYTES) .. '\n' .. text:sub(-END_BYTES) or text
  end
  return kept
end

local page, bytes, start = {}, 0, args.start
while #page < args.max_entries and bytes < args.max_bytes do
  local step = call('XRANGE', args.stream, start, args.last, 'COUNT', 4)
  if #step == 0 then break end
  for _, entry in ipairs(step) do
    for _, text in ipairs(entry[2]) do bytes = bytes + #text end
    start = '(' .. entry[1]
    page[#page + 1] = args.max_fields and {entry[1], outline(entry[2])} or entry
  end
end
return page
