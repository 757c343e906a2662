-- Adds a dead letter for something that sumgate had stored, with further fields. Returns its id.
-- args: fields, event, counted (the count's field)
local function post(...)
  local fields = {unpack(args.fields)}
  for _, more in ipairs({...}) do fields[#fields + 1] = more end
  local id = call('XADD', key.dead, '*', unpack(fields))
  call('XADD', key.events, '*', 'count', 1, 'lines', args.event)
  redis.pcall('HINCRBY', key.counts, args.counted, 1)
  return id
end
