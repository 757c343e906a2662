-- Adds messages to their lanes of the input for as long as the backlog has room.
-- args: messages ({data, and its document's name if that is known}); for an answer, which
--   never waits for room, asked (when its request was made)
-- Returns the ids of those that were added.
-- include input
-- include document
if args.asked then
  local name = args.messages[1][2]
  if (load(key.notes, name).forgotten or 0) >= args.asked or not load(key.document, name).count then return {} end
end

-- A message counts only the work that it would wait for: none of a lower priority.
local ahead = {0, 0, 0}
local function add_to_backlog(priority, size)
  for rank = RANKS[priority], #PRIORITIES do ahead[rank] = ahead[rank] + size end
end
for _, priority in ipairs(PRIORITIES) do add_to_backlog(priority, unread(priority)) end
for _, each in ipairs(job_lanes()) do
  if each.queue ~= 'finalize' then add_to_backlog(each.priority, call('ZCARD', each.due)) end
end

local ids = {}
for i, message in ipairs(args.messages) do
  local priority = stated_priority(message[1])
  if not args.asked and ahead[RANKS[priority]] >= setting.max_backlog then break end
  ids[i] = call('XADD', lane(key.input, priority), '*', 'data', message[1])
  add_to_backlog(priority, 1)
  -- Whoever waits for the document must not take its past for the outcome of this message, nor
  -- be told that it is unknown.
  if message[2] and not args.asked then
    local notes = load(key.notes, message[2])
    update(notes, {sent = ids[i], sent_to = lane(key.input, priority)})
    expire(notes, retention)
  end
end
return ids
