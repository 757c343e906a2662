-- Deletes a stream's entries. No group is left waiting for them, and a judge that holds one
-- commits nothing.
-- args: stream, ids, replacement (optional: commands to run if the one entry is still there)
-- Returns how many were still there.
-- include guard
-- include results
if args.replacement and call('XRANGE', args.stream, args.ids[1], args.ids[1])[1] then
  for _, command in ipairs(args.replacement) do call(unpack(command)) end
end
local erased = call('XDEL', args.stream, unpack(args.ids))
if erased == 0 then return 0 end
for _, group in ipairs(call('XINFO', 'GROUPS', args.stream)) do
  call('XACK', args.stream, to_table(group).name, unpack(args.ids))
end
for _, id in ipairs(args.stream == key.output and args.ids or {}) do remove_result(id) end
return erased
