-- Commits a claimed job if its fence still holds. Safe to replay.
-- args: change, fence, server and report (both optional), and those of include/change.lua
-- Returns {1 if it was committed, 'opened' or 'closed' if the breaker moved}.
-- include guard
-- include schedule
-- include document
-- include state
-- include change
-- include breaker
local moved = args.server and settle(args.server, args.fence, args.report)
if moved == 'closed' then ring() end
local held = holds(args.change)
if held then
  apply(args.change)
  flush()
end
return {held and 1 or 0, moved or false}
