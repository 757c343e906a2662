-- The last entry that judges were given. Makes their group if Redis has lost it.
local function input_cursor()
  if call('EXISTS', key.input) == 1 then
    for _, flat in ipairs(call('XINFO', 'GROUPS', key.input)) do
      local group = to_table(flat)
      if group.name == JUDGES then return group['last-delivered-id'] end
    end
  end
  call('XGROUP', 'CREATE', key.input, JUDGES, '0', 'MKSTREAM')
  return '0-0'
end

local function intake_paused()
  return call('HEXISTS', key.paused, 'judge') == 1 or call('EXISTS', key.held_up) == 1
end

-- The oldest entry whose judge has not been heard of for a lease: {id, _, _, deliveries}.
local function abandoned(lease)
  return call('XPENDING', key.input, JUDGES, 'IDLE', lease, '-', '+', 1)[1]
end
