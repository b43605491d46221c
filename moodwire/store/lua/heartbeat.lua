#!lua flags=allow-oom
-- Records that a worker lives, and forgets those that have long been silent.
-- plan: worker; report (JSON); wiped (the worker saw the keys vanish). Returns the live model's id.
local FORGET_AFTER_MS = 600000

require_set_up()
local now = now_ms()
if call('HSET', workers, plan.worker, string.format('%d %s', now, plan.report)) == 1 then
  for name, beat in pairs(as_table(call('HGETALL', workers))) do
    if name ~= '' and now - id_ms(beat) > FORGET_AFTER_MS then call('HDEL', workers, name) end
  end
end
if plan.wiped then call('HSETNX', state, 'wipes', 1) end
return call('HGET', registry, 'live')
