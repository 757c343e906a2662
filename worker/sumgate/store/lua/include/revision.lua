-- A revision never stands for two contents. While a document's hash or its notes last, they know
-- the highest that its name has had. After that, only the number is left, without the name: every
-- new document starts above all that have expired.

local function highest_in(hash)
  local highest, revision, base = unpack(call('HMGET', hash, 'highest', 'revision', 'base'))
  return math.max(highest or 0, revision or 0, base or 0)
end

local function raise_highest(hash, revision)
  if revision > highest_in(hash) then call('HSET', hash, 'highest', revision) end
end

-- The only way in which a document's hash or its notes may get an expiry.
local function expire_in(hash, milliseconds)
  call('PEXPIRE', hash, milliseconds)
  local highest = highest_in(hash)
  -- Scripts and expiry do not read the clock at the same moment, hence a little early.
  if highest > 0 then call('ZADD', key.spent_revisions, 'LT', now + milliseconds - 10, highest) end
end

local expired
local function highest_expired()
  if expired then return expired end
  expired = 0
  for _, revision in ipairs(call('ZRANGEBYSCORE', key.spent_revisions, '-inf', now)) do
    expired = math.max(expired, revision)
  end
  return expired
end

-- What the revisions of a document's next new chunk must stay above. `count` and `base` are the
-- fields of its hash.
local function base_of(name, count, base)
  if count then return tonumber(base) or 0 end
  return math.max(highest_expired(), highest_in(key.notes .. name))
end

-- Deletes a document's hash, and leaves its highest revision in its notes.
local function remove_document(name)
  local highest, notes = highest_in(key.document .. name), key.notes .. name
  call('UNLINK', key.document .. name)
  raise_highest(notes, highest)
  expire_in(notes, retention())
end
