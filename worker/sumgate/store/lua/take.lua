-- Gives a judge its next batch, from the lane whose turn it is.
-- args: lease, max_entries, max_bytes, max_message_bytes, linger
-- Returns nil while intake is paused, else {{stream, id, ...} to watch if there is no batch,
--   {{id, data, size, deliveries}, ...}, priority}.
-- include guard
-- include input
-- include turns
if intake_paused() then return nil end
local waiting, watch = look_at_lanes(args.lease)
local order = in_turn('judge', waiting)
local priority = order[1]
local batch, bytes = {}, 0

local function add(entry, deliveries)
  local data = to_table(entry[2]).data
  local loaded = data and #data <= args.max_message_bytes and data
  batch[#batch + 1] = {entry[1], loaded or false, data and #data or false, deliveries}
  bytes = bytes + (data and #data or 0)
end

-- While this judge keeps up, nobody needs waking.
call('SET', key.wake .. 'judge', 1, 'PX', args.linger)
if not priority then return {watch, batch, false} end
local stream = lane(key.input, priority)
take_turn('judge', waiting, priority)
if #order > 1 then call('DEL', key.wake .. 'judge') end

-- What a dead judge left is taken one at a time, so that only the guilty message is blamed.
local left = abandoned(stream, args.lease)
while left do
  local entry = call('XCLAIM', stream, JUDGES, JUDGES, 0, left[1])[1]
  if entry and entry[2] then
    add(entry, left[4] + 1)
    call('DEL', key.wake .. 'judge')
    return {watch, batch, priority}
  end
  call('XACK', stream, JUDGES, left[1])
  left = abandoned(stream, args.lease)
end

-- In small steps, so that a run of large messages can't make a large batch.
while #batch < args.max_entries and bytes < args.max_bytes do
  local reply = call('XREADGROUP', 'GROUP', JUDGES, JUDGES, 'COUNT', 4, 'STREAMS', stream, '>')
  if not reply then return {watch, batch, priority} end
  for _, entry in ipairs(reply[1][2]) do add(entry, 1) end
end
call('DEL', key.wake .. 'judge')
return {watch, batch, priority}
