-- A document's hash and its notes, whose fields keys.py describes.
-- include lanes
local NUMBERS = {count = 1, arrived = 1, open = 1, base = 1, revision = 1, highest = 1, forgotten = 1}
local FIELDS = {
  'count', 'arrived', 'open', 'base', 'revision', 'highest', 'forgotten', 'sent', 'sent_to',
  'language', 'assumed', 'profile', 'context', 'priority', 'run', 'status', 'timed_out', 'held',
}
local loaded = {}

-- A hash's own fields as a table, which `update` keeps true for the rest of the script.
local function load(prefix, name)
  local hash = prefix .. name
  if loaded[hash] then return loaded[hash] end
  local it = {hash = hash, name = name}
  for i, value in ipairs(call('EXISTS', hash) == 1 and call('HMGET', hash, unpack(FIELDS)) or {}) do
    it[FIELDS[i]] = NUMBERS[FIELDS[i]] and tonumber(value) or value or nil
  end
  loaded[hash] = it
  return it
end

-- False removes a field.
local function update(it, fields)
  local written = {}
  for field, value in pairs(fields) do
    if value and value ~= it[field] then
      table.insert(written, field)
      table.insert(written, value)
    elseif it[field] and not value then
      call('HDEL', it.hash, field)
    end
    it[field] = value or nil
  end
  if #written > 0 then call('HSET', it.hash, unpack(written)) end
end

-- Returns a job's document, its slot and its version.
local function locate(job)
  local name, slot = string.match(job, '^(%x+):(.+)$')
  local document = load(key.document, name)
  return document, slot, document.count and call('HGET', document.hash, 'v:' .. slot) or nil
end

-- Redis keeps a hash in one block only while no value is over 64 bytes, and otherwise spends more
-- on its table than a packed state takes. So a document's only chunk, once finished, rests in
-- pieces: the first in its usual field, and the others in the fields 1, 2 and so on.
local PIECE, MOST_PIECES = 63, 100

local function read_state(document, slot)
  local pieces = {call('HGET', document.hash, 's:' .. slot)}
  while pieces[#pieces] and #pieces[#pieces] == PIECE do
    pieces[#pieces + 1] = call('HGET', document.hash, #pieces) or ''
  end
  return pieces[1] and table.concat(pieces)
end

local function remove_state(document, slot)
  call('HDEL', document.hash, 's:' .. slot, 'z:' .. slot)
  local piece = 1
  while call('HDEL', document.hash, piece) == 1 do piece = piece + 1 end
end

-- A revision never stands for two contents. While a document's hash or its notes last, they know
-- the highest that its name has had. After that only the number is left, without the name: every
-- new document starts above all that have expired.
local function highest_in(it)
  return math.max(it.highest or 0, it.revision or 0, it.base or 0)
end

local function raise_highest(it, revision)
  if revision > highest_in(it) then update(it, {highest = revision}) end
end

-- The only way in which a document's hash or its notes may get an expiry.
local function expire(it, after)
  call('PEXPIRE', it.hash, after)
  -- Scripts and expiry do not read the clock at the same moment, hence a little early.
  if highest_in(it) > 0 then call('ZADD', key.revisions, 'LT', now + after - 10, highest_in(it)) end
end

local expired
local function highest_expired()
  expired = expired or math.max(0, unpack(call('ZRANGEBYSCORE', key.revisions, '-inf', now)))
  return expired
end

-- What the revisions of a document's next new chunk must stay above.
local function base_of(document)
  if document.count then return document.base or 0 end
  return math.max(highest_expired(), highest_in(load(key.notes, document.name)))
end

-- A run's counts are kept while it has an open or a held document, and then for the retention.
-- `forget` and `review --run` find its documents by them.
local function count_in_run(run, steps)
  if not run then return end
  local hash = key.run .. run
  for field, step in pairs(steps) do call('HINCRBY', hash, field, step) end
  local open, held = unpack(call('HMGET', hash, 'open_documents', 'held_documents'))
  if (open or 0) + (held or 0) > 0 then call('PERSIST', hash) else call('PEXPIRE', hash, retention) end
end

local function is_cancelled(document)
  return document.run and call('HEXISTS', key.run .. document.run, 'cancelled') == 1 or nil
end

local function mark_held(document, held)
  if not held == not document.held then return end
  update(document, {held = held and '1' or false})
  count_in_run(document.run, {held_documents = held and 1 or -1})
end

-- A closed document expires, unless one of its chunks is held.
local function keep_or_expire(document, known_to_be_held)
  local held = known_to_be_held
  for index = 0, document.held and document.count - 1 or -1 do
    held = held or call('ZSCORE', key.held, document.name .. ':' .. index)
  end
  mark_held(document, held)
  if not held then expire(document, retention) end
end

local function is_ready(document)
  return document.open == 0 and (document.arrived == document.count or document.timed_out)
end

local function close_if_ready(document)
  if is_ready(document) then schedule(document, document.name .. ':' .. DOCUMENT, 'finalize', 0) end
end

-- Takes a job out of every set that says how it stands. Returns whether it was open.
local function unlist(job, stays_in)
  call('ZREM', key.parked, job)
  if call('ZREM', key.held, job) == 1 then call('HDEL', key.held_labels, job) end
  local scheduled = unschedule(job, stays_in)
  return call('ZREM', key.timeouts, job) == 1 or scheduled
end

-- Its versions go with it, which fences out every call in flight.
local function remove_document(document)
  local notes = load(key.notes, document.name)
  mark_held(document, false)
  call('UNLINK', document.hash)
  unlist(document.name .. ':' .. DOCUMENT)
  raise_highest(notes, highest_in(document))
  expire(notes, retention)
end
