-- A document's own fields follow its chunks.
-- include lanes
-- include revision

-- A run's counts are kept while it has an open or a held document, and then for the retention.
local function count_open_documents(run, step)
  local open = call('HINCRBY', run, 'open_documents', step)
  if open > 0 or (tonumber(call('HGET', run, 'held_documents')) or 0) > 0 then
    call('PERSIST', run)
  else
    call('PEXPIRE', run, retention())
  end
end

-- Says whether a document has a held chunk. Its run must last as long, since `forget` and
-- `review --run` find it by that.
local function keep_for_review(document, held)
  local step = held and call('HSETNX', document, 'held', 1) or -call('HDEL', document, 'held')
  local run = step ~= 0 and call('HGET', document, 'run')
  if not run then return end
  call('HINCRBY', key.run .. run, 'held_documents', step)
  count_open_documents(key.run .. run, 0)
end

local function any_held(name, count)
  for index = 0, count - 1 do
    if call('ZSCORE', key.held, name .. ':' .. index) then return true end
  end
  return false
end

-- `stored` has the document's fields from before the change.
local function follow_chunk(document, change, stored)
  local arrived, open, status, timed_out = stored.arrived, stored.open, stored.status, stored.timed_out
  local run = change.run and key.run .. change.run
  if not arrived and run then
    call('HSET', document, 'run', change.run)
    call('HSETNX', run, 'id', change.run_id)
    count_open_documents(run, 1)
  elseif status then
    call('HDEL', document, 'status')
    call('PERSIST', document)
    if run then
      call('HINCRBY', run, 'documents_' .. status, -1)
      count_open_documents(run, 1)
    end
  end
  arrived = (arrived or 0) + (change.new and 1 or 0)
  open = (open or 0) + change.opened
  call('HSET', document, 'count', change.count, 'arrived', arrived, 'open', open)
  if change.count == 1 then return end

  -- A finalize job in flight has read the chunks as they were: fence it out.
  local job = change.document .. ':' .. DOCUMENT
  call('HDEL', document, 's:' .. DOCUMENT, 'v:' .. DOCUMENT, 'n:' .. DOCUMENT, 'z:' .. DOCUMENT)
  unschedule(job)
  if change.new then
    -- Until there is a record, an arrival starts the wait again. After it, it revises at once.
    if timed_out and call('HEXISTS', document, 'revision') == 0 then
      call('HDEL', document, 'timed_out')
      timed_out = false
    end
    if arrived == change.count then
      call('ZREM', key.timeouts, job)
    elseif not timed_out then
      call('ZADD', key.timeouts, now + args.document_timeout, job)
    end
  end
  if open == 0 and (arrived == change.count or timed_out) then schedule('finalize', job, 0) end
end

local function close_document(document, change, stored)
  call('HSET', document, 'status', change.closed, 'revision', change.revision)
  if change.record then call('HSET', document, 'record', change.record) end
  -- A record that format 1 had begun does not list its held chunks.
  local held = change.has_held or stored.held and any_held(change.document, change.count)
  if held or stored.held then keep_for_review(document, held) end
  if not held then expire_in(document, retention()) end
  if change.run then
    call('HINCRBY', key.run .. change.run, 'documents_' .. change.closed, 1)
    count_open_documents(key.run .. change.run, -1)
  end
end

-- Takes a job out of every set that may list it.
local function unlist(job)
  unschedule(job)
  call('ZREM', key.timeouts, job)
  call('ZREM', key.parked, job)
  call('ZREM', key.reviewed, job)
  call('ZREM', key.held, job)
  call('HDEL', key.held_labels, job)
end
