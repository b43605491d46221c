#!lua flags=allow-oom
-- Removes a consumer from the group. DELCONSUMER would drop its pending entries, so a consumer that has any stays,
-- and they are marked as long idle, for another worker to claim at once.
-- plan: consumer.
local pending = call('XPENDING', tweets, GROUP, '-', '+', 10000, plan.consumer)
if #pending == 0 then return call('XGROUP', 'DELCONSUMER', tweets, GROUP, plan.consumer) end
for _, entry in ipairs(pending) do call('XCLAIM', tweets, GROUP, plan.consumer, 0, entry[1], 'TIME', 1, 'JUSTID') end
return 0
