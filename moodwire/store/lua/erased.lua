#!lua flags=allow-oom
-- Puts deletions in force (see erased.py). plan: new (each one's fields); spent (ids of those that can go).
require_set_up()
for _, id in ipairs(plan.spent) do call('XDEL', erased, id) end
for _, fields in ipairs(plan.new) do call('HSET', state, 'erased_last', call('XADD', erased, '*', unpack(fields))) end
