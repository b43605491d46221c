#!lua flags=allow-oom
-- Stores a value beside the checkpoints, to expire as they do: what a file is known by, or a feed's cursor.
-- plan: fields, value.
for _, field in ipairs(plan.fields) do call('HSET', checkpoints, field, string.format('%d %s', now_ms(), plan.value)) end
