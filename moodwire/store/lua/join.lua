#!lua flags=allow-oom
-- Makes a consumer group, unless it is there. plan: group; start; deletions (on that stream, and not the results).
local key = plan.deletions and deletions or results
if not groups_of(key)[plan.group] then call('XGROUP', 'CREATE', key, plan.group, plan.start) end
