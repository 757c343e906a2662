-- A document's own fields follow its chunks. Needs `schedule`.

-- A run's counts are kept while it has an open document, and then for the retention.
local function count_open_documents(run, step)
  if call('HINCRBY', run, 'open_documents', step) > 0 then
    call('PERSIST', run)
  else
    call('PEXPIRE', run, args.retention)
  end
end

local function follow_chunk(document, change)
  local arrived, open, status, timed_out =
    unpack(call('HMGET', document, 'arrived', 'open', 'status', 'timed_out'))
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
  call('HDEL', document, 's:' .. DOCUMENT, 'v:' .. DOCUMENT, 'n:' .. DOCUMENT)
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

local function close_document(document, change)
  call('HSET', document, 'status', change.closed, 'revision', change.revision)
  if change.record then call('HSET', document, 'record', change.record) end
  call('PEXPIRE', document, args.retention)
  if change.run then
    call('HINCRBY', key.run .. change.run, 'documents_' .. change.closed, 1)
    count_open_documents(key.run .. change.run, -1)
  end
end

local function hold(job, since, version, notice)
  call('ZADD', key.held, since, job)
  call('HSET', key.held_notices, job, version .. notice)
end

local function unhold(job)
  if call('ZREM', key.held, job) == 1 then call('HDEL', key.held_notices, job) end
end

-- Takes a job out of every set that may list it.
local function unlist(job)
  unschedule(job)
  call('ZREM', key.timeouts, job)
  call('ZREM', key.parked, job)
  call('ZREM', key.reviewed, job)
  unhold(job)
end
