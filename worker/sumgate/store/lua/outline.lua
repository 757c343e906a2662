-- Reads an entry's first fields, and of a long value only its two ends.
-- args: stream, id
local FIELDS, BYTES = 20, 16384
local entry = call('XRANGE', args.stream, args.id, args.id)[1]
local found = {}
for i, text in ipairs(entry and entry[2] or {}) do
  if i > 2 * FIELDS then break end
  -- The line break keeps what is joined from passing for whole JSON.
  found[i] = #text > 2 * BYTES and string.sub(text, 1, BYTES) .. '\n' .. string.sub(text, -BYTES) or text
end
return found
