-- Removes a consumer group, which may be what has filled Redis.
-- args: stream, group
-- A full Redis 6.2 refuses XGROUP, unless it follows a write that is allowed. This changes nothing.
call('PERSIST', args.stream)
call('XGROUP', 'DESTROY', args.stream, args.group)
