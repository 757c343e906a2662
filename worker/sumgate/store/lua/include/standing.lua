-- include lanes

-- How chunks stand, told by the sets that list their jobs, so that no state is read.
-- Returns "missing", "open", "held", "failed" or "accepted" for each, from `first` to `last`.
local function standings(name, first, last)
  local versions, jobs, found = {}, {}, {}
  for index = first, last do
    versions[#versions + 1], jobs[#jobs + 1] = 'v:' .. index, name .. ':' .. index
  end
  for i, version in ipairs(call('HMGET', key.document .. name, unpack(versions))) do
    found[i] = version and 'accepted' or 'missing'
  end

  local function mark(set, was, is)
    if call('EXISTS', set) == 0 then return end
    for i, score in ipairs(call('ZMSCORE', set, unpack(jobs))) do
      if score and found[i] == was then found[i] = is end
    end
  end
  mark(key.timeouts, 'accepted', 'open')
  for _, each in ipairs(job_lanes()) do mark(key.due .. each.name, 'accepted', 'open') end
  mark(key.parked, 'accepted', 'failed')
  mark(key.held, 'failed', 'held')
  return found
end
