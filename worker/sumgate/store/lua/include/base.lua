-- In front of every script. database.py defines `key`, `setting` and the constants before it.
local args = cmsgpack.unpack(ARGV[1])
local call = redis.call
local clock = call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local MINUTE, HOUR, DAY = 60000, 3600000, 86400000

-- A full Redis refuses a script's first write or none, and allows this one, which changes nothing.
-- Redis 6.2 has no `allow-oom` flag.
if ARGV[2] == '1' then call('PERSIST', key.meta) end

-- The workers', since a client or a command need not have their settings.
local retention = tonumber(call('HGET', key.meta, 'retention')) or setting.retention

local function to_table(flat)
  local result = {}
  for i = 1, #flat, 2 do result[flat[i]] = flat[i + 1] end
  return result
end

local function entry_of(stream, id)
  return call('XRANGE', stream, id, id)[1]
end

-- A stream's id as a score. No millisecond has a thousand results.
local function place(id)
  local time, number = string.match(id, '(%d+)-(%d+)')
  return time * 1000 + math.min(number, 999)
end

-- A document's name as a score. With 52 bits of a hash, two do not meet.
local function score_of(name)
  return tonumber(name:sub(1, 6), 16) * 2 ^ 28 + tonumber(name:sub(7, 13), 16)
end

local function groups_of(stream)
  local groups = call('TYPE', stream).ok == 'stream' and call('XINFO', 'GROUPS', stream) or {}
  for i, flat in ipairs(groups) do groups[i] = to_table(flat) end
  return groups
end

local function run_all(commands)
  local replies = {}
  for i, command in ipairs(commands) do replies[i] = call(unpack(command)) end
  return replies
end
