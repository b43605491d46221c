#!lua flags=allow-oom
-- Stores the pipeline's topics, unless someone changed them since the caller read them.
-- plan: expected ('' if there were none), topics. Both are JSON. Returns 1 if they were stored.
require_set_up()
if (call('HGET', settings, 'topics') or '') ~= plan.expected then return 0 end
call('HSET', settings, 'topics', plan.topics)
return 1
