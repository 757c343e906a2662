-- Brings what an older format has stored up to date, as upgrade.py tells. Safe to replay.
-- args: jobs, chunks (by job, for those that were read: {version, revision, held, held_since})
-- include document
-- include guard
for _, job in ipairs(args.jobs) do
  local document, _, version = locate(job)
  local chunk = args.chunks[job]
  if chunk and chunk.version ~= version then chunk = nil end
  if chunk then raise_highest(document, chunk.revision) end
  if chunk and chunk.held then
    call('ZADD', key.held, 'NX', chunk.held_since, job)
    call('HSET', key.held_labels, job, chunk.held)
    mark_held(document, true)
    call('PERSIST', document.hash)
  elseif chunk or not version then
    call('ZREM', key.held, job)
  end
  local left = call('PTTL', document.hash)
  if left > 0 then expire(document, left) end
  for _, each in ipairs(document.profile and job_lanes() or {}) do
    local due = each.route == each.queue and call('ZSCORE', each.due, job)
    if due and unschedule(job) then schedule(document, job, each.queue, due - now) end
  end
end
