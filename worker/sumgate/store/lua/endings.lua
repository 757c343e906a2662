-- Looks at how some documents stand, for those who wait for them.
-- args: documents
-- Returns, for each, {1 if it has a record, when it was forgotten, {a dead letter's id, its error}}.
local function look(name)
  local document, notes = key.document .. name, to_table(call('HGETALL', key.notes .. name))
  local forgotten = notes.forgotten or false
  -- What is stored may be older than the message that the caller is asking about.
  if notes.sent and entry_of(notes.sent_to, notes.sent) then return {0, forgotten, false} end
  local closed = call('EXISTS', document) == 1 and call('HEXISTS', document, 'status')
    or call('ZCOUNT', key.overdue, score_of(name), score_of(name))
  for field, id in pairs(notes) do
    local letter = field:sub(1, 5) == 'dead:' and entry_of(key.dead, id)
    if letter then return {closed, forgotten, {id, to_table(letter[2]).error}} end
  end
  return {closed, forgotten, false}
end

local found = {}
for i, name in ipairs(args.documents) do found[i] = look(name) end
return found
