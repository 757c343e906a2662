-- Leases a queue's next job, with a place at its gate.
-- args: queue, gate (optional), fence, lease, and those of include/gate.lua
-- Returns nil, or {job, priority, state, language, profile, revision, claims, cancelled, down,
--   successes, stumbles, stumbles in a row}.
-- include guard
-- include schedule
-- include state
-- include tokens
-- include turns
-- include gate
local terms, due, job, document, slot
repeat
  if job then unschedule(job) end
  terms = look(args.queue, args.gate)
  if terms.ready == 0 then return nil end
  due = key.due .. lane(args.queue, terms.priority)
  job = terms.job or call('ZRANGE', due, 0, 0)[1]
  document, slot = locate(job)
until call('EXISTS', document) == 1

if terms.waiting then take_turn(args.gate or args.queue, terms.waiting, terms.priority) end
call('ZADD', due, now + args.lease, job)
call('HSET', document, 'v:' .. slot, args.fence)
local claims = call('HINCRBY', document, 'n:' .. slot, 1)

if args.gate and not terms.down then
  local calls, minute = key.calls .. args.gate, key.minute .. args.gate
  -- Kept a while past their lease, so that a call which ends late is still paid for.
  call('ZREMRANGEBYSCORE', calls, '-inf', now - 10 * MINUTE)
  call('ZADD', calls, now + args.lease, args.fence)
  if args.max_per_minute > 0 then
    call('ZREMRANGEBYSCORE', minute, '-inf', now - MINUTE)
    call('ZADD', minute, now, args.fence)
    call('PEXPIRE', minute, MINUTE)
  end
  if args.gate == 'model' and args.max_tokens_per_minute > 0 then reserve(args.queue, job, args.fence) end
  if terms.probe then call('HSET', key.gate .. args.gate, 'probe', args.fence) end
end

local language, profile, revision, run =
  unpack(call('HMGET', document, 'language', 'profile', 'revision', 'run'))
return {
  job, terms.priority, read_state(document, slot), language, profile, revision, claims,
  run and call('HEXISTS', key.run .. run, 'cancelled') or 0,
  terms.down and terms.gate.failure or false,
  terms.gate.successes or 0, terms.gate.stumbles or 0, terms.gate.in_a_row or 0,
}
