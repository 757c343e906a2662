-- Adds messages to their lanes of the input for as long as the backlog has room.
-- args: messages, and optionally limit, document (which they all belong to) and asked
-- (for an answer: when its request was made)
-- Returns the ids of those that were added.
-- include lanes
-- include input
-- include revision
-- include results
local notes = args.document and key.notes .. args.document
if args.asked then
  local forgotten = tonumber(call('HGET', notes, 'forgotten')) or 0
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

local ids, stream = {}, nil
for i, message in ipairs(args.messages) do
  local priority = stated_priority(message)
  if ahead_of(priority) >= (args.limit or math.huge) then break end
  stream = lane(key.input, priority)
  ids[i] = call('XADD', stream, '*', 'data', message)
  backlog[priority] = backlog[priority] + 1
end
-- Whoever waits for the document must not take its past for the outcome of these messages.
local function has_past()
  return call('EXISTS', notes, key.document .. args.document) > 0 or overdue_of(args.document, 1)[1]
end
if ids[1] and notes and not args.asked and has_past() then
  call('HSET', notes, 'sent', ids[#ids], 'sent_to', stream)
  expire_in(notes, retention())
end
return ids
