#!lua flags=allow-oom
-- Moves the live pointer. `history` lists the models that were promoted and not rolled back, the live one last.
-- plan: id; expected (the live id that the caller saw, '' for none, or absent); back (forget the live one); keep.
-- Returns nothing, or why not.
require_set_up()
local history = cjson.decode(call('HGET', registry, 'history') or '[]')
if call('HEXISTS', registry, 'model:' .. plan.id) == 0 then return 'missing' end
if history[#history] == plan.id then return false end
if plan.expected and plan.expected ~= (history[#history] or '') then return 'overtaken' end
if plan.back then history[#history] = nil end
if history[#history] ~= plan.id then history[#history + 1] = plan.id end
if #history > plan.keep then table.remove(history, 1) end
call('HSET', registry, 'history', cjson.encode(history), 'live', plan.id)
