-- In front of every script. `key` and the constants come from keys.py.
local args = cmsgpack.unpack(ARGV[1])
local call = redis.call
local clock = call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

-- A full Redis refuses a script's first write or none, and allows this one, which changes nothing.
-- Redis 6.2 has no `allow-oom` flag.
if ARGV[2] then call('PERSIST', key.meta) end

-- The workers' retention, in milliseconds. Clients and commands need not have their settings, and
-- must not cut short or prolong what they keep.
local known_retention
local function retention()
  known_retention = known_retention or tonumber(call('HGET', key.meta, 'retention')) or OWN_RETENTION
  return known_retention
end

local function to_table(flat)
  local result = {}
  for i = 1, #flat, 2 do result[flat[i]] = flat[i + 1] end
  return result
end

-- A job's document hash, its slot, and its document's name.
local function locate(job)
  local name, slot = string.match(job, '^(%x+):(.+)$')
  return key.document .. name, slot, name
end

-- A priority's own part of the input, or of a queue, as keys.py names it.
local function lane(name, priority)
  return priority == 'normal' and name or name .. ':' .. priority
end

local function ring()
  call('XADD', key.bell, 'MAXLEN', 1, '*', 'at', now)
end

-- 0 if a producer has made the key something else than a list, which the judges' log says.
local function inbox_length()
  return tonumber(redis.pcall('LLEN', key.inbox)) or 0
end

-- A lane of the input: its key, and its length unless a producer has made it no stream.
local function input_lane(priority)
  local stream = lane(key.input, priority)
  return stream, tonumber(redis.pcall('XLEN', stream))
end

local function oldest_unread(priority, latest)
  local entry = redis.pcall('XRANGE', lane(key.input, priority), '-', latest, 'COUNT', 1)[1]
  return entry and entry[1]
end
