-- Deletes a stream's entries. No group is left waiting for them, and a judge that holds one
-- commits nothing.
-- args: stream, ids, replacement (optional: the fields of an entry to add instead)
-- Returns how many were still there.
-- include results
-- A full Redis allows this write, and then the rest.
local erased = call('XDEL', args.stream, unpack(args.ids))
if erased == 0 then return 0 end
for _, group in ipairs(call('XINFO', 'GROUPS', args.stream)) do
  call('XACK', args.stream, to_table(group).name, unpack(args.ids))
end
for _, id in ipairs(args.stream == key.output and args.ids or {}) do remove_result(id) end
if args.replacement then
  call('XADD', args.stream, '*', unpack(args.replacement))
  call('HINCRBY', key.meta, 'replaced', 1)
end
return erased
