-- Removes a document, with the first page of its chunks' jobs; or a later page of those.
-- args: document, first and last (the chunks' indexes)
-- Returns how many chunks had come, for the first page.
-- include document
local document = load(key.document, args.document)
if args.first == 0 and document.count then
  if not document.status then
    count_in_run(document.run, {forgotten = document.open, documents_forgotten = 1, open_documents = -1})
  end
  remove_document(document)
end
for index = args.first, args.last do
  -- The document may have been sent anew since the first page.
  if call('HEXISTS', document.hash, 's:' .. index) == 0 then
    unlist(document.name .. ':' .. index)
    call('ZREM', key.reviewed, document.name .. ':' .. index)
  end
end
return args.first == 0 and document.arrived or 0
