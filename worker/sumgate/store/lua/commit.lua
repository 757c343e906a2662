-- Commits a judge's batch, a claimed job or an operator's changes. Safe to replay.
-- args: changes, and those of include/change.lua; for a batch, input (the stream that has their
--   entries); for a job with a place at a server, server, fence and report (of its call, if any)
-- Returns {the places (from 0) of the changes that did not hold, 'opened' or 'closed' if the
--   server's breaker moved}.
-- include guard
-- include change
-- include breaker

-- The bytes are copied here, because a judge may not have been able to load them.
local function bury(change)
  local entry = call('XRANGE', args.input, change.entry, change.entry)[1]
  local sent = entry and entry[2] or {}
  local data = to_table(sent).data
  local fields = {'data', data or sent[2] or '', 'error', change.dead}
  -- Lua can pass on only so many arguments; a longer list is kept whole as one.
  if #sent > 200 then
    fields[5], fields[6] = 'sent', cjson.encode(sent)
  elseif not data or #sent > 2 then
    for i = 1, #sent, 2 do
      if sent[i] ~= 'data' then
        fields[#fields + 1] = 'sent.' .. sent[i]
        fields[#fields + 1] = sent[i + 1]
      end
    end
  end
  local id = call('XADD', key.dead, '*', unpack(fields))
  if change.about then
    call('HSET', key.notes .. change.about, 'dead:' .. change.index, id)
    call('HDEL', key.notes .. change.about, 'coming')
    expire_in(key.notes .. change.about, retention())
  end
end

-- A whole document's chunks enter the input in the same step in which its message leaves it.
local function add_parts(change)
  local notes, last = key.notes .. change.document, nil
  for _, part in ipairs(change.parts) do last = call('XADD', args.input, '*', 'data', part) end
  -- Whoever waits for that message to be judged now waits for these.
  if call('HEXISTS', notes, 'sent') == 1 then
    call('HSET', notes, 'sent', last, 'sent_to', args.input)
  end
end

-- The batch's entries that nobody has settled yet. They lie together in the input, and in order.
local function unsettled()
  local first, last, found = args.changes[1], args.changes[#args.changes], {}
  if not (first and first.entry) then return found end
  for _, entry in ipairs(redis.pcall('XPENDING', args.input, JUDGES, first.entry, last.entry, 1e6)) do
    found[entry[1]] = true
  end
  return found
end

local moved = args.server and end_call(args.server, args.fence, args.report)
if moved == 'closed' then ring() end

local pending, again, doubted, settled = unsettled(), {}, {}, {}
for i, change in ipairs(args.changes) do
  local document, stored = change.document or '', stored_before(change)
  if change.entry and not pending[change.entry] then
    -- Someone else has settled it, perhaps otherwise than the rest of this batch assumes.
    doubted[document] = true
  elseif (change.document and doubted[document]) or not holds(change, stored) then
    doubted[document] = true
    again[#again + 1] = i - 1
  else
    if change.dead then
      bury(change)
    elseif change.about then
      -- A document that was split is still only in the input.
      local arrived = change.parts and {} or {'coming'}
      call('HDEL', key.notes .. change.about, 'dead:' .. change.index, unpack(arrived))
    end
    if change.parts then add_parts(change) end
    apply(change, stored)
    settled[#settled + 1] = change.entry
  end
end
flush()
if #settled > 0 then
  call('XACK', args.input, JUDGES, unpack(settled))
  call('XDEL', args.input, unpack(settled))
end
return {again, moved or false}
