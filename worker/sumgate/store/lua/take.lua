-- Gives a judge its next batch, from the lane whose turn it is.
-- args: linger (how long this judge will listen for more)
-- Returns {{{id, data, size, deliveries}, ...}, priority, {{stream, id}, ...} to watch for more}.
-- include input
-- include guard
local END_BYTES = 16384
local waiting, watch = look_at_input()
local order = in_turn('judge', waiting)
local priority, batch, bytes = order[1], {}, 0

-- Of what is no message, or too large to load, the judge gets enough to find the ids in.
local function add(entry, deliveries)
  local fields = to_table(entry[2])
  -- Without `data`, an id may be a field of its own, or stand in the JSON of another field.
  local data = fields.data or cjson.encode(fields) .. '\n' .. table.concat(entry[2], '\n')
  bytes = bytes + #data
  if #data > math.max(setting.max_message_bytes, 2 * END_BYTES) then
    -- The line break keeps what is joined from passing for whole JSON.
    data = data:sub(1, END_BYTES) .. '\n' .. data:sub(-END_BYTES)
  end
  table.insert(batch, {entry[1], data, fields.data and #fields.data or false, deliveries})
end

-- Returns whether it has left work for another judge.
local function fill(stream)
  -- What a dead judge left is taken one at a time, so that only the guilty message is blamed.
  for left in abandoned, stream do
    local entry = call('XCLAIM', stream, JUDGES, JUDGES, 0, left[1])[1]
    if entry and entry[2] then
      add(entry, left[4] + 1)
      return true
    end
    call('XACK', stream, JUDGES, left[1])
  end
  -- In small steps, so that a run of large messages can't make a large batch.
  while #batch < PAGE_ENTRIES and bytes < PAGE_BYTES do
    local reply = call('XREADGROUP', 'GROUP', JUDGES, JUDGES, 'COUNT', 4, 'STREAMS', stream, '>')
    if not reply then return #order > 1 end
    for _, entry in ipairs(reply[1][2]) do add(entry, 1) end
  end
  return true
end

if priority then take_turn('judge', waiting, priority) end
-- While this judge keeps up, nobody needs waking.
call('SET', key.wake .. 'judge', 1, 'PX', args.linger)
if priority and fill(lane(key.input, priority)) then call('DEL', key.wake .. 'judge') end
return {batch, priority or false, watch}
