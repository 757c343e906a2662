-- Looks at how some documents stand, for those who wait for them.
-- args: documents
-- Returns, for each, {1 if it has a record, when it was forgotten, a dead letter's id, its error}.
-- include results

-- It has expired with its record unread. submit.lua notes a message only once that is known, so
-- all that was sent before then must have been judged.
local function is_late(name)
  local id = overdue_of(name, 1)[1]
  if not id or inbox_length() > 0 or call('EXISTS', key.document .. name) == 1 then return false end
  local since = string.match(call('HGET', key.overdue, id), '%d+$')
  for _, priority in ipairs(PRIORITIES) do
    if oldest_unread(priority, since) then return false end
  end
  return true
end

local function look(name)
  local notes = to_table(call('HGETALL', key.notes .. name))
  local forgotten = notes.forgotten or false
  -- What is stored may be older than the message that the caller is asking about.
  if notes.sent and call('XRANGE', notes.sent_to, notes.sent, notes.sent)[1] then
    return {0, forgotten, false, false}
  end
  local closed = is_late(name) and 1 or call('HEXISTS', key.document .. name, 'status')
  for field, id in pairs(notes) do
    local letter = string.sub(field, 1, 5) == 'dead:' and call('XRANGE', key.dead, id, id)[1]
    if letter then return {closed, forgotten, id, to_table(letter[2]).error} end
  end
  return {closed, forgotten, false, false}
end

local found = {}
for i, name in ipairs(args.documents) do found[i] = look(name) end
return found
