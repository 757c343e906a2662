-- Adds a record that no commit has made to the output.
-- args: record
-- A full Redis allows this write, and then the rest.
call('PERSIST', key.output)
call('XADD', key.output, '*', 'data', args.record)
