-- Who has read which results. store/results.py tells how it works.

-- A stream id as a score.
local function place(id)
  local time, number = string.match(id, '(%d+)-(%d+)')
  return time * 1000 + math.min(number, 999)
end

local function has_group(stream)
  return call('TYPE', stream).ok == 'stream' and call('XINFO', 'GROUPS', stream)[1] ~= nil
end

-- The ids of a document's overdue results, newest first.
local function overdue_of(name, most)
  local ids = call('ZRANGE', key.overdue_by_document, '(' .. name .. '!', '(' .. name .. ' ',
    'BYLEX', 'REV', 'LIMIT', 0, most or -1)
  for i, member in ipairs(ids) do ids[i] = string.match(member, '%S+$') end
  return ids
end

local function overdue_member(name, id)
  return string.format('%s %017.0f %s', name, place(id), id)
end

local function remove_result(id)
  call('XDEL', key.output, id)
  call('ZREM', key.read, id)
  local name = string.match(call('HGET', key.overdue, id) or '', '^%x+')
  if not name then return end
  call('HDEL', key.overdue, id)
  call('ZREM', key.overdue_by_document, overdue_member(name, id))
end
