#!lua flags=allow-oom
-- Records which file a path holds, beside the checkpoints. producer/publish/known_files.py describes the records.
-- plan: path (its field); expected (what that field held, or absent); records (values by field); forget (fields).
-- Returns 0, and writes nothing, if another producer has changed the path's record meanwhile.
if (call('HGET', checkpoints, plan.path) or nil) ~= plan.expected then return 0 end
for field, value in pairs(plan.records) do call('HSET', checkpoints, field, string.format('%d %s', now_ms(), value)) end
for _, field in ipairs(plan.forget) do call('HDEL', checkpoints, field) end
return 1
