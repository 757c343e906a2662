-- Adds messages to their lanes of the input for as long as the backlog has room.
-- args: messages, and optionally limit and documents (each message's); or for an answer, document
--   and asked (when its request was made)
-- Returns the ids of those that were added.
-- include lanes
-- include input
-- include revision
-- include results
if args.asked then
  local forgotten = tonumber(call('HGET', key.notes .. args.document, 'forgotten')) or 0
  if forgotten >= args.asked or call('EXISTS', key.document .. args.document) == 0 then return {} end
end

-- A message counts only the work that it would wait for: none of a lower priority.
local backlog = {}
for _, priority in ipairs(PRIORITIES) do
  local _, length = input_lane(priority)
  backlog[priority] = (length or 0) + (priority == 'normal' and inbox_length() or 0)
end
for _, each in ipairs(job_lanes()) do
  if each.queue ~= 'finalize' then
    backlog[each.priority] = backlog[each.priority] + call('ZCARD', key.due .. each.name)
  end
end

local function ahead_of(priority)
  local ahead = 0
  for _, each in ipairs(PRIORITIES) do
    ahead = ahead + backlog[each]
    if each == priority then return ahead end
  end
end

-- Whoever waits for a document must not take its past for the outcome of a new message, nor be
-- told that a new document is unknown.
local function note(name, stream, id)
  local notes = key.notes .. name
  local noted = call('EXISTS', notes) == 1 and call('HEXISTS', notes, 'coming') == 0
  if noted or call('EXISTS', key.document .. name) == 1 or overdue_of(name, 1)[1] then
    call('HSET', notes, 'sent', id, 'sent_to', stream)
  else
    call('HSET', notes, 'coming', 1)
  end
  expire_in(notes, retention())
end

local ids, last = {}, {}
for i, message in ipairs(args.messages) do
  local priority = stated_priority(message)
  if ahead_of(priority) >= (args.limit or math.huge) then break end
  local stream = lane(key.input, priority)
  ids[i] = call('XADD', stream, '*', 'data', message)
  backlog[priority] = backlog[priority] + 1
  if args.documents and args.documents[i] then last[args.documents[i]] = {stream, ids[i]} end
end
for name, place in pairs(last) do note(name, unpack(place)) end
return ids
