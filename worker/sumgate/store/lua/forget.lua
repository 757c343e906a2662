-- Removes a document. Its versions go with it, which fences out every call in flight.
-- A long document's jobs take several calls; until then, workers skip them.
-- args: document, first and limit (the chunks whose jobs to remove)
-- Returns {its chunk count, how many had come}, both 0 after the first call.
-- include lanes
-- include document
local document = key.document .. args.document
local count, arrived, open, status, run

local function remove_job(slot)
  -- The document may have been sent anew since the first call.
  if call('HEXISTS', document, 's:' .. slot) == 0 then unlist(args.document .. ':' .. slot) end
end

if args.first == 0 then
  count, arrived, open, status, run =
    unpack(call('HMGET', document, 'count', 'arrived', 'open', 'status', 'run'))
  if not count then return {0, 0} end
  keep_for_review(document, false)
  remove_document(args.document)
  remove_job(DOCUMENT)
  if run and not status then
    call('HINCRBY', key.run .. run, 'forgotten', open)
    call('HINCRBY', key.run .. run, 'documents_forgotten', 1)
    count_open_documents(key.run .. run, -1)
  end
end
for index = args.first, math.min(args.first + args.limit, tonumber(count) or math.huge) - 1 do
  remove_job(index)
end
return {tonumber(count) or 0, tonumber(arrived) or 0}
