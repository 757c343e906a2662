-- Changes a run's hash for an operator. It may be new, and must then expire like any other.
-- args: run, field, step, retention
-- include document
local run = key.run .. args.run
-- A full Redis allows this write, and then the rest.
call('PERSIST', run)
call('HINCRBY', run, args.field, args.step)
count_open_documents(run, 0)
