-- Lua does not roll back, so whatever could fail half way is tried before anything changes.
if (tonumber(call('HGET', key.meta, 'format')) or 0) > FORMAT then
  return redis.error_reply('ERR the stored format is newer than this sumgate knows; upgrade it')
end
for _, stream in ipairs({key.output, key.dead, key.requests, key.events}) do
  local kind = call('TYPE', stream).ok
  if kind ~= 'stream' and kind ~= 'none' then
    return redis.error_reply('ERR ' .. stream .. ' is a ' .. kind .. ', not a stream; rename it')
  end
end
call('HSET', key.meta, 'format', FORMAT)
