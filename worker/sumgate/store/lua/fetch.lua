-- Reads what is stored about some chunks, until their size is enough for one go.
-- args: jobs, run (optional: only its chunks)
-- Returns {its facts, its state} for each job that it came to.
-- include document
local rows, bytes = {}, 0
for i, job in ipairs(args.jobs) do
  local document, slot, version = locate(job)
  if slot == DOCUMENT or (args.run and document.run ~= args.run) then version = nil end
  local facts = {document = document, base = base_of(document), version = version, cancelled = is_cancelled(document)}
  rows[i] = {cmsgpack.pack(facts), version and (read_state(document, slot) or '') or false}
  bytes = bytes + #rows[i][1] + #(rows[i][2] or '')
  if bytes >= PAGE_BYTES then break end
end
return rows
