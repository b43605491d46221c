local function renew_lease()
  require_set_up()
  local now, field = now_ms(), 'lease:' .. plan.name
  local expires, owner = string.match(call('HGET', alerts, field) or '0 -', '(%d+) (%S+)')
  if owner ~= plan.owner and tonumber(expires) > now then return false end
  call('HSET', alerts, field, string.format('%d %s', now + plan.ms, plan.owner))
  return call('HGET', alerts, plan.name) or '{}'
end

local function write_document()
  if plan.owner and not renew_lease() then return 0 end
  call('HSET', alerts, plan.name, plan.value)
  write_quotes()
  return 1
end
