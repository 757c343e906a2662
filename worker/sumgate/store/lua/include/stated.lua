-- The priority that a message states. The judge says what is wrong with one that can't be read.
local function stated_priority(message)
  if not string.find(message, '"priority"', 1, true) then return 'normal' end
  local read, fields = pcall(cjson.decode, message)
  for _, priority in ipairs(PRIORITIES) do
    if read and type(fields) == 'table' and fields.priority == priority then return priority end
  end
  return 'normal'
end
