-- Gives a judge its next batch.
-- args: lease, max_entries, max_bytes, max_message_bytes, linger
-- Returns nil while intake is paused, else {cursor, {{id, data, size, deliveries}, ...}}.
-- include guard
-- include input
if intake_paused() then return nil end
local cursor = input_cursor()
local batch, bytes = {}, 0

local function add(entry, deliveries)
  local data = to_table(entry[2]).data
  local loaded = data and #data <= args.max_message_bytes and data
  batch[#batch + 1] = {entry[1], loaded or false, data and #data or false, deliveries}
  bytes = bytes + (data and #data or 0)
end

-- While this judge keeps up, nobody needs waking.
call('SET', key.wake .. 'judge', 1, 'PX', args.linger)

-- What a dead judge left is taken one at a time, so that only the guilty message is blamed.
local left = abandoned(args.lease)
while left do
  local entry = call('XCLAIM', key.input, JUDGES, JUDGES, 0, left[1])[1]
  if entry and entry[2] then
    add(entry, left[4] + 1)
    call('DEL', key.wake .. 'judge')
    return {cursor, batch}
  end
  call('XACK', key.input, JUDGES, left[1])
  left = abandoned(args.lease)
end

-- In small steps, so that a run of large messages can't make a large batch.
while #batch < args.max_entries and bytes < args.max_bytes do
  local reply = call('XREADGROUP', 'GROUP', JUDGES, JUDGES, 'COUNT', 4, 'STREAMS', key.input, '>')
  if not reply then return {cursor, batch} end
  for _, entry in ipairs(reply[1][2]) do add(entry, 1) end
end
call('DEL', key.wake .. 'judge')
return {cursor, batch}
