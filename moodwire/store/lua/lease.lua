#!lua flags=allow-oom
-- Reads or writes a JSON document that only the holder of its lease may change.
-- plan: name; owner; ms (how long the lease lasts); value (to store).
-- Returns the document, or nothing if another process holds the lease.
require_set_up()
local now = now_ms()
local expires, owner = string.match(call('HGET', alerts, 'lease:' .. plan.name) or '0 -', '(%d+) (%S+)')
if owner ~= plan.owner and tonumber(expires) > now then return false end
call('HSET', alerts, 'lease:' .. plan.name, string.format('%d %s', now + plan.ms, plan.owner))
if plan.value then call('HSET', alerts, plan.name, plan.value) end
return call('HGET', alerts, plan.name) or '{}'
