#!lua flags=allow-oom
-- The queue of deletions that feeds have received (see removals.py). plan: either
--   new (each deletion's mark and fields) and remembered (how many marks to keep), to add those not added before; or
--   checked {from, to} and needless (ids), to drop those that cover no post, unless another process has done so.
require_set_up()
if plan.new then
  local now = now_ms()
  for _, one in ipairs(plan.new) do
    if call('ZADD', seen, 'NX', now, one[1]) == 1 then call('XADD', removals, '*', unpack(one[2])) end
  end
  call('ZREMRANGEBYRANK', seen, 0, -plan.remembered - 1)
  count('removal_calls', 1) -- the write that a following WAIT needs, even if all were repeats
elseif (call('HGET', state, 'removals_checked_to') or '0-0') == plan.checked.from then
  for _, id in ipairs(plan.needless) do call('XDEL', removals, id) end
  call('HSET', state, 'removals_checked_to', plan.checked.to)
end
