#!lua flags=allow-oom
-- Stores the fields by which a file is known again. They expire as checkpoints do. plan: fields, source.
for _, field in ipairs(plan.fields) do call('HSET', checkpoints, field, string.format('%d %s', now_ms(), plan.source)) end
