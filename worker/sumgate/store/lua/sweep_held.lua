-- Goes on through the held and the reviewed chunks, and takes out those that are gone.
-- A held one that has expired gets its event.
-- args: limit, timestamp, expired (the count's field)
-- include guard
-- include document
local function next_page(set)
  local from = call('HGET', key.meta, 'sweep:' .. set) or '0'
  local cursor, flat = unpack(call('ZSCAN', key[set], from, 'COUNT', args.limit))
  if cursor ~= from then call('HSET', key.meta, 'sweep:' .. set, cursor) end
  return to_table(flat)
end

local lines = {}
for job in pairs(next_page('held')) do
  local document, slot = locate(job)
  local version = call('HGET', document, 'v:' .. slot)
  local held_as, notice = string.match(call('HGET', key.held_notices, job) or '', '^(%x+)({.*)}$')
  if notice and not version then
    lines[#lines + 1] = notice .. ',"timestamp":"' .. args.timestamp .. '"}'
  end
  -- With another version, a command of 0.1.0 has released or retried it.
  if version ~= held_as then unhold(job) end
end
if #lines > 0 then
  call('XADD', key.events, '*', 'count', #lines, 'lines', table.concat(lines, '\n'))
  call('HINCRBY', key.counts, args.expired, #lines)
end

for job in pairs(next_page('reviewed')) do
  if call('EXISTS', (locate(job))) == 0 then call('ZREM', key.reviewed, job) end
end
