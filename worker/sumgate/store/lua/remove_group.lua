-- Removes a consumer group, which may be what has filled Redis.
-- args: stream, group
-- include results
-- A full Redis 6.2 refuses XGROUP, unless it follows a write that is allowed. This changes nothing.
call('PERSIST', args.stream)
for _, flat in ipairs(args.stream == key.output and call('XINFO', 'GROUPS', args.stream) or {}) do
  local group = to_table(flat)
  if group.name == args.group then
    -- What it has acknowledged stays read.
    local pending = call('XPENDING', args.stream, group.name)[2]
    pass_up_to(pending and place(pending) - 1 or place(group['last-delivered-id']))
  end
end
call('XGROUP', 'DESTROY', args.stream, args.group)
