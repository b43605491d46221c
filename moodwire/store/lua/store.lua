#!lua
-- Stores a model (ARGV[2]) and drops the oldest ones past the limits, but never the live one or the one before it.
-- plan: id; about (JSON); keep (models); cap (bytes). Returns the ids that were dropped.
require_set_up()
call('HSET', registry, 'model:' .. plan.id, ARGV[2], 'about:' .. plan.id, string.format('%d %s', now_ms(), plan.about))

local history = cjson.decode(call('HGET', registry, 'history') or '[]')
local models, bytes, dropped = {}, 0, {}
for _, field in ipairs(call('HKEYS', registry)) do
  local id = string.match(field, '^about:(.+)')
  if id then
    local size = call('HSTRLEN', registry, 'model:' .. id)
    models[#models + 1], bytes = {id = id, size = size, added = id_ms(call('HGET', registry, field))}, bytes + size
  end
end
table.sort(models, function(a, b) return a.added < b.added end)
for _, model in ipairs(models) do
  local needed = model.id == plan.id or model.id == history[#history] or model.id == history[#history - 1]
  if not needed and (#models - #dropped > plan.keep or bytes > plan.cap) then
    call('HDEL', registry, 'model:' .. model.id, 'about:' .. model.id)
    dropped[#dropped + 1], bytes = model.id, bytes - model.size
    for i = #history, 1, -1 do
      if history[i] == model.id then table.remove(history, i) end
    end
  end
end
if #history > 0 then call('HSET', registry, 'history', cjson.encode(history)) end
count('models_dropped', #dropped)
return dropped
