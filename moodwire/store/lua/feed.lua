#!lua flags=allow-oom
-- Stores a feed's report, which holds its cursor, and removes the one that it carries on from.
-- plan: name; report (JSON); succeeds (a name, or absent); forget_ms (how long a silent feed's report is kept).
local now = now_ms()
if plan.succeeds then
  call('HDEL', feeds, plan.succeeds)
  call('HDEL', checkpoints, plan.succeeds) -- where release 0.1.0 kept a cursor
end
if call('HSET', feeds, plan.name, string.format('%d %s', now, plan.report)) == 1 then
  for name, report in pairs(as_table(call('HGETALL', feeds))) do
    if name ~= '' and now - id_ms(report) > plan.forget_ms then call('HDEL', feeds, name) end
  end
end
