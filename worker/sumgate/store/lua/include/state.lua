-- A slot's state in its document's hash.
-- Redis keeps a hash in one block only while no value is over 64 bytes, and otherwise spends more
-- on its table than a packed state takes. So a document's only chunk, once finished, rests in
-- pieces: the first in its usual field, and the others in the fields 1, 2 and so on.
local PIECE, MOST_PIECES = 63, 100

local function read_state(document, slot)
  local pieces = {call('HGET', document, 's:' .. slot)}
  while pieces[#pieces] and #pieces[#pieces] == PIECE do
    pieces[#pieces + 1] = call('HGET', document, #pieces) or ''
  end
  return pieces[1] and table.concat(pieces)
end

local function remove_state(document, slot)
  call('HDEL', document, 's:' .. slot, 'z:' .. slot)
  local n = 1
  while call('HDEL', document, n) == 1 do n = n + 1 end
end

local function write_state(document, change, version)
  local state = change.state
  local cut = change.count == 1 and change.closed and #state <= PIECE * MOST_PIECES
  if change.count == 1 and not change.new then
    remove_state(document, change.slot)
    if cut then
      -- A hash that has had a long value never shrinks. Closing the document sets its expiry.
      local rest = call('HGETALL', document)
      call('DEL', document)
      call('HSET', document, unpack(rest))
    end
  elseif not change.new then
    call('HDEL', document, 'z:' .. change.slot)
  end
  if change.size then call('HSET', document, 'z:' .. change.slot, change.size) end
  local fields = {'v:' .. change.slot, version, 's:' .. change.slot, cut and state:sub(1, PIECE) or state}
  for n = 1, cut and (#state - 1) / PIECE or 0 do
    fields[#fields + 1] = tostring(n)
    fields[#fields + 1] = state:sub(n * PIECE + 1, (n + 1) * PIECE)
  end
  call('HSET', document, unpack(fields))
end
