-- Lets results go by age alone, until someone next reads without a group.
-- include results
-- A full Redis allows this write, and then the rest.
call('HDEL', key.meta, 'aged')
call('HSET', key.meta, 'given_up', 1)
pass_up_to(last_result())
