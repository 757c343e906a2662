-- Brings what an older format has stored up to date. Safe to replay.
-- args: chunks ({job, version, revision, and held_since if it is held}), documents
-- include guard
-- include document
local function note_expiry(document)
  local left = call('PTTL', document)
  if left > 0 then expire_in(document, left) end
end

for _, chunk in ipairs(args.chunks) do
  local document, slot = locate(chunk.job)
  if call('HGET', document, 'v:' .. slot) == chunk.version then
    raise_highest(document, chunk.revision)
    if chunk.held_since then
      call('ZADD', key.held, 'NX', chunk.held_since, chunk.job)
      keep_for_review(document, true)
      call('PERSIST', document)
    end
    note_expiry(document)
  end
end
for _, name in ipairs(args.documents) do note_expiry(key.document .. name) end

-- Format 2 listed a held chunk for a while after it had expired, or 0.1.0 had released it.
for _, job in ipairs(args.listed) do
  local document, slot = locate(job)
  local held_as = string.match(call('HGET', args.notices, job) or '', '^%x+')
  local version = call('HGET', document, 'v:' .. slot)
  if not version or (held_as and held_as ~= version and not call('ZSCORE', key.parked, job)) then
    call('ZREM', key.held, job)
  end
end
