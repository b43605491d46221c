-- See registry.py. `history` lists the models that were promoted and not rolled back, the live one last.

local function move_live()
  require_set_up()
  local history = cjson.decode(call('HGET', registry, 'history') or '[]')
  if call('HEXISTS', registry, 'model:' .. plan.id) == 0 then return 'missing' end
  if history[#history] == plan.id then return false end
  if plan.expected and plan.expected ~= (history[#history] or '') then return 'overtaken' end
  if plan.back then history[#history] = nil end
  if history[#history] ~= plan.id then history[#history + 1] = plan.id end
  if #history > plan.keep then table.remove(history, 1) end
  call('HSET', registry, 'history', cjson.encode(history), 'live', plan.id)
end

local function store_model()
  require_set_up()
  call('HSET', registry, 'model:' .. plan.id, ARGV[2])
  put_record(registry, 'about:' .. plan.id, plan.about)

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
end
