-- See records.py.

local function put_records()
  for name, value in pairs(plan.expected) do
    if record(plan.key, name) ~= value then return 0 end
  end
  for _, name in ipairs(plan.drop) do call('HDEL', plan.key, name) end
  for name, value in pairs(plan.values) do put_record(plan.key, name, value, plan.keep_ms) end
  return 1
end
