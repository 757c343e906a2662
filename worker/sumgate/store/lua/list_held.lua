-- Lists chunks that a worker of 0.1.0 has held, unless they have changed since they were read.
-- args: chunks ({job, version, since, notice})
-- include document
for _, chunk in ipairs(args.chunks) do
  local document, slot = locate(chunk.job)
  if call('HGET', document, 'v:' .. slot) == chunk.version and not call('ZSCORE', key.held, chunk.job) then
    hold(chunk.job, chunk.since, chunk.version, chunk.notice)
  end
end
