-- Returns {messages that are not judged yet, jobs, waits for a producer}.
-- include lanes
local unread, jobs = inbox_length(), 0
for _, priority in ipairs(PRIORITIES) do unread = unread + (select(2, input_lane(priority)) or 0) end
for _, each in ipairs(job_lanes()) do jobs = jobs + call('ZCARD', key.due .. each.name) end
return {unread, jobs, call('ZCARD', key.timeouts)}
