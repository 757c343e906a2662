-- Writes changes as changes.py encodes them.
-- For each: read what is `stored_before` it, and `apply` it if it `holds`. Then `flush` once.
-- include document
-- include state
local HOUR = 3600000
local lines, event_count, counts, labels = {}, 0, {}, {}

-- Its slot's version and its document's own fields, in one read.
local function stored_before(change)
  if not change.state then return nil end
  local row = call('HMGET', key.document .. change.document, 'v:' .. change.slot, 'count', 'base',
    'language', 'assumed', 'profile', 'priority', 'arrived', 'open', 'status', 'timed_out', 'held',
    'context')
  return {
    version = row[1], count = row[2], base = row[3], language = row[4], assumed = row[5],
    profile = row[6], priority = row[7], arrived = row[8], open = row[9], status = row[10],
    timed_out = row[11], held = row[12], context = row[13],
  }
end

local function holds(change, stored)
  if not stored then return true end
  if stored.version ~= (change.version or false) then return false end
  if change.base and change.base < base_of(change.document, stored.count, stored.base) then return false end
  if not change.entry or not stored.count then return true end
  -- Another judge may have stored one of the document's other chunks meanwhile.
  local overrules = stored.assumed and not change.assumed
  return tonumber(stored.count) == change.count and stored.profile == (change.profile or false)
    and (not stored.context or stored.context == change.context)
    and (not stored.language or stored.language == change.language or overrules)
end

-- The first language that a message states is the document's. Until then one is assumed.
local function settle_document(document, change, stored)
  if change.profile then call('HSET', document, 'profile', change.profile) end
  if change.context and change.count > 1 then call('HSETNX', document, 'context', change.context) end
  if not change.language then return end
  if not change.assumed then
    call('HSET', document, 'language', change.language)
    if stored.assumed then call('HDEL', document, 'assumed') end
  elseif not stored.language then
    call('HSET', document, 'language', change.language, 'assumed', 1)
  end
end

local RANKS = {}
for rank, priority in ipairs(PRIORITIES) do RANKS[priority] = rank end

-- A document is done only when all its chunks are, so it has the highest of their priorities.
local function settle_priority(document, priority, stored)
  if stored.arrived and RANKS[stored.priority or 'normal'] <= RANKS[priority] then return end
  if priority ~= 'normal' then
    call('HSET', document, 'priority', priority)
  elseif stored.priority then
    call('HDEL', document, 'priority')
  end
end

-- Producers name the models, so only the first few get a label of their own.
local function model_label(model)
  if not labels[model] then
    if call('SCARD', key.models) < args.max_models then call('SADD', key.models, model) end
    labels[model] = call('SISMEMBER', key.models, model) == 1 and model or args.other_models
  end
  return labels[model]
end

local function save(change, stored)
  local document, slot = key.document .. change.document, change.slot
  local job = change.document .. ':' .. slot
  write_state(document, change, args.version)
  for field, value in pairs(change.added or {}) do call('HSET', document, field, value) end
  if (change.base or 0) > 0 then call('HSETNX', document, 'base', change.base) end
  if change.chunk_revision then raise_highest(document, change.chunk_revision) end
  if change.entry then settle_document(document, change, stored) end
  -- Also for a new chunk: an expired one of its name stays listed for a while.
  call('ZREM', key.parked, job)
  if change.new then
    settle_priority(document, change.priority, stored)
  else
    call('HDEL', document, 'n:' .. slot)
    call('ZREM', key.timeouts, job)
    if call('ZREM', key.held, job) == 1 then call('HDEL', key.held_labels, job) end
    unschedule(job, change.still_waiting and change.queue and lane_of(change.queue, job))
  end
  if change.queue then schedule(change.queue, job, change.delay) end
  if change.request then
    call('XADD', key.requests, '*', 'data', change.request)
    call('ZADD', key.timeouts, now + args.producer_timeout, job)
  end
  if change.parked then call('ZADD', key.parked, now + retention(), job) end
  if change.held then
    call('ZADD', key.held, now, job)
    call('HSET', key.held_labels, job, change.held)
  end
  if change.reviewed then call('ZADD', key.reviewed, 'NX', now, job) end
  if change.opened then follow_chunk(document, change, stored) end
  if change.closed then close_document(document, change, stored) end
end

local function apply(change, stored)
  if change.run_counts then
    local run = key.run .. change.run
    for field, step in pairs(change.run_counts) do call('HINCRBY', run, field, step) end
    if not change.state then count_open_documents(run, 0) end
  end
  if change.state then save(change, stored) end
  for _, record in ipairs(change.records) do call('XADD', key.output, '*', 'data', record) end
  for _, line in ipairs(change.events) do
    event_count = event_count + 1
    lines[event_count] = line
  end
  for _, count in ipairs(change.counts) do
    local field = count[3] and count[1] .. '|' .. model_label(count[3]) or count[1]
    counts[field] = (counts[field] or 0) + count[2]
  end
end

local function count_in_this_hour(status, step)
  local hour = key.hourly .. math.floor(now / HOUR)
  if call('HINCRBY', hour, status, step) == step then
    call('PEXPIRE', hour, math.min(24 * HOUR, retention()))
  end
end

local function flush()
  if event_count > 0 then
    -- Lua can't pack, so the rare batch of which only a part has held stays as it is.
    local packed = event_count == args.event_count and args.packed
    call('XADD', key.events, '*', 'count', event_count, 'lines', packed or table.concat(lines, '\n'))
  end
  -- A total that overflows must not stop the acknowledgement that follows.
  for field, step in pairs(counts) do
    redis.pcall('HINCRBY', key.counts, field, step)
    local status = string.match(field, '^chunks|(.+)')
    if status then count_in_this_hour(status, step) end
  end
end
