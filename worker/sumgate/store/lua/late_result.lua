-- Finds the record of a document that has expired while its results were unread.
-- args: document
-- Returns the data of its last result, or nil.
-- include results
if call('EXISTS', key.document .. args.document) == 1 then return nil end
local id = overdue_of(args.document, 1)[1]
local entry = id and call('XRANGE', key.output, id, id)[1]
return entry and to_table(entry[2]).data
