#!lua flags=allow-oom
-- Resets the idle time of the entries that a consumer still holds, so that no other worker takes them over.
-- JUSTID leaves their delivery counts alone. plan: consumer.
for _, entry in ipairs(call('XPENDING', tweets, GROUP, '-', '+', 10000, plan.consumer)) do
  call('XCLAIM', tweets, GROUP, plan.consumer, 0, entry[1], 'JUSTID')
end
