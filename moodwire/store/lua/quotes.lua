-- See quotes.py.

local function write_quotes()
  for name, quote in pairs(plan.kept) do call('HSET', quotes, name, quote) end
  for _, name in ipairs(plan.dropped) do call('HDEL', quotes, name) end
  if next(plan.kept) or next(plan.dropped) then call('HINCRBY', quotes, 'changes', 1) end
end
