#!lua flags=allow-oom
-- Makes a consumer group on the results, unless it is there. plan: group, start.
if not groups_of(results)[plan.group] then call('XGROUP', 'CREATE', results, plan.group, plan.start) end
