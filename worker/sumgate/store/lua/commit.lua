-- Commits changes as changes.py encodes them: all of them, or none. Safe to replay.
-- args: changes, version, events (packed) and event_count, counts ({field, step, model}),
--   max_models; for a judge's batch, input (its stream); for a job, server, fence and report
-- Returns {{{place, 1 if it is to be decided again}, ...} of those that stand in the way,
--   1 if the server's breaker has opened or closed}.
-- include document
-- include breaker
-- include guard

local function holds(change)
  local document, _, version = locate(change.job)
  if version ~= change.version or (change.base and change.base < base_of(document)) then return false end
  if not (change.entry and document.count) then return true end
  -- Another judge may have stored one of the document's other chunks meanwhile.
  local overrules = document.assumed and not change.assumed
  return document.count == change.count and document.profile == change.profile
    and (not document.context or document.context == change.context)
    and (not document.language or document.language == change.language or overrules)
end

local function refusals()
  local refused, pending, doubted, taken = {}, {}, {}, {}
  -- A batch's entries lie together in the input, and in order.
  local first, last = args.changes[1].entry, args.changes[#args.changes].entry
  for _, entry in ipairs(first and redis.pcall('XPENDING', args.input, JUDGES, first, last, 1e6) or {}) do
    pending[entry[1]] = true
  end
  for i, change in ipairs(args.changes) do
    local settled = change.entry and not pending[change.entry]
    if settled or doubted[change.document] or (change.job and (taken[change.job] or not holds(change))) then
      -- The document's later changes were decided as if this one were made.
      doubted[change.document or ''] = true
      table.insert(refused, {i - 1, settled and 0 or 1})
    end
    taken[change.job or ''] = true
  end
  return refused
end

local function write_state(document, slot, change)
  local state, fields = change.state, {'v:' .. slot, args.version}
  local in_pieces = change.count == 1 and change.closed and #state <= PIECE * MOST_PIECES
  local size = in_pieces and PIECE or #state
  if in_pieces and not change.new then
    -- A hash that has had a long value never shrinks. Closing the document sets its expiry.
    local rest = call('HGETALL', document.hash)
    call('DEL', document.hash)
    call('HSET', document.hash, unpack(rest))
  end
  for piece = 0, (#state - 1) / size do
    table.insert(fields, piece == 0 and 's:' .. slot or tostring(piece))
    table.insert(fields, state:sub(piece * size + 1, (piece + 1) * size))
  end
  call('HSET', document.hash, unpack(fields))
  if change.queue then call('HSET', document.hash, 'z:' .. slot, change.size) end
  for field, value in pairs(change.added or {}) do call('HSET', document.hash, field, value) end
end

-- What a message settles for its document.
local function admit(document, change)
  local fields = {profile = change.profile, context = change.count > 1 and change.context}
  -- The first language that a message states is the document's. Until then one is assumed.
  if change.language and not (change.assumed and document.language) then
    fields.language, fields.assumed = change.language, change.assumed and '1'
  end
  -- A document is done only when all its chunks are, so it has the highest of their priorities.
  if change.new and not (document.count and RANKS[document.priority or 'normal'] <= RANKS[change.priority]) then
    fields.priority = change.priority ~= 'normal' and change.priority
  end
  if (change.base or 0) > 0 then fields.base = document.base or change.base end
  update(document, fields)
end

-- A chunk has come, ended or been opened again, so its document is open.
local function follow_chunk(document, change)
  if change.run and not document.count then
    call('HSETNX', key.run .. change.run, 'id', change.run_id)
    count_in_run(change.run, {open_documents = 1})
  elseif document.status then
    call('PERSIST', document.hash)
    count_in_run(change.run, {open_documents = 1, ['documents_' .. document.status] = -1})
  end
  update(document, {
    count = change.count, run = change.run, status = false, open = (document.open or 0) + change.opened,
    arrived = (document.arrived or 0) + (change.new and 1 or 0),
  })
  if change.count == 1 then return end

  -- A finalize job in flight has read the chunks as they were: fence it out.
  local job = document.name .. ':' .. DOCUMENT
  call('HDEL', document.hash, 's:' .. DOCUMENT, 'v:' .. DOCUMENT, 'n:' .. DOCUMENT, 'z:' .. DOCUMENT)
  unschedule(job)
  -- Until there is a record, an arrival starts the wait again. After it, it revises at once.
  if change.new and not document.revision then update(document, {timed_out = false}) end
  if document.arrived == change.count then
    call('ZREM', key.timeouts, job)
  elseif change.new and not document.timed_out then
    call('ZADD', key.timeouts, now + setting.document_timeout, job)
  end
  raise_highest(document, change.chunk_revision or 0)
  close_if_ready(document)
end

local function save(change)
  local job, document, slot = change.job, locate(change.job)
  if change.new then
    -- An expired chunk of its name stays listed for a while.
    call('ZREM', key.parked, job)
  else
    remove_state(document, slot)
    call('HDEL', document.hash, 'n:' .. slot)
    unlist(job, change.in_outage and change.queue and lane_of(document, change.queue))
  end
  write_state(document, slot, change)
  if change.entry then admit(document, change) end
  if change.queue then schedule(document, job, change.queue, change.delay) end
  if change.request then
    call('XADD', key.requests, '*', 'data', change.request)
    call('ZADD', key.timeouts, now + setting.producer_timeout, job)
  end
  if change.parked then call('ZADD', key.parked, now + retention, job) end
  if change.reviewed then call('ZADD', key.reviewed, now + retention, job) end
  if change.held then
    call('ZADD', key.held, now, job)
    call('HSET', key.held_labels, job, change.held)
  end
  if change.opened then follow_chunk(document, change) end
  if change.closed then
    update(document, {status = change.closed, revision = change.revision, record = change.record})
    keep_or_expire(document, change.has_held)
    count_in_run(change.run, {open_documents = -1, ['documents_' .. change.closed] = 1})
  end
end

-- The bytes are copied here, because a judge may not have been able to load them.
local function dead_letter(change)
  local sent = (entry_of(args.input, change.entry) or {})[2] or {}
  local fields = {'data', to_table(sent).data or sent[2] or '', 'error', change.dead}
  -- Lua can pass on only so many arguments; a longer list is kept whole as one.
  if #sent > 200 then return call('XADD', key.dead, '*', 'sent', cjson.encode(sent), unpack(fields)) end
  for i = 1, #sent, 2 do
    if sent[i] ~= 'data' then
      table.insert(fields, 'sent.' .. sent[i])
      table.insert(fields, sent[i + 1])
    end
  end
  return call('XADD', key.dead, '*', unpack(fields))
end

-- Tells those who wait for its document what has become of a message.
local function settle(change)
  local letter, last = change.dead and dead_letter(change), false
  -- A whole document's chunks enter the input in the same step in which its message leaves it.
  for _, part in ipairs(change.parts or {}) do last = call('XADD', args.input, '*', 'data', part) end
  if not change.about then return end
  local notes = load(key.notes, change.about)
  if notes.sent and (last or notes.sent == change.entry and notes.sent_to == args.input) then
    update(notes, {sent = last, sent_to = last and args.input})
  end
  if not letter then return call('HDEL', notes.hash, 'dead:' .. change.index) end
  call('HSET', notes.hash, 'dead:' .. change.index, letter)
  expire(notes, retention)
end

local function count(field, step, model)
  if model then
    -- Producers name the models, so only the first few get a label of their own.
    if call('SCARD', key.models) < args.max_models then call('SADD', key.models, model) end
    field = field .. '|' .. (call('SISMEMBER', key.models, model) == 1 and model or 'other')
  end
  -- A total that overflows must not stop the acknowledgement that follows.
  redis.pcall('HINCRBY', key.counts, field, step)
  local status, hour = string.match(field, '^chunks|(.+)'), key.hourly .. math.floor(now / HOUR)
  if status and call('HINCRBY', hour, status, step) == step then call('PEXPIRE', hour, math.min(DAY, retention)) end
end

local moved = args.server and end_call(args.server, args.fence, args.report) or false
if moved then ring() end
local refused, entries = refusals(), {}
if #refused > 0 then return {refused, moved} end

for _, change in ipairs(args.changes) do
  if change.entry then settle(change) end
  if change.run_counts then count_in_run(change.run, change.run_counts) end
  if change.job then save(change) end
  for _, record in ipairs(change.records or {}) do call('XADD', key.output, '*', 'data', record) end
  entries[#entries + 1] = change.entry
end
if args.events then call('XADD', key.events, '*', 'count', args.event_count, 'lines', args.events) end
for _, each in ipairs(args.counts or {}) do count(unpack(each)) end
if #entries > 0 then
  call('XACK', args.input, JUDGES, unpack(entries))
  call('XDEL', args.input, unpack(entries))
end
return {refused, moved}
