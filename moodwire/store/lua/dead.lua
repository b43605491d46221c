-- See dead.py.

local function retry_letter()
  require_set_up(tweets, dead, state)
  if #call('XRANGE', dead, plan.id, plan.id) == 0 then return 0 end
  call('XADD', tweets, '*', unpack(ARGV, 2))
  return remove_letter(plan.id)
end

local function delete_letters()
  local removed = 0
  for _, id in ipairs(plan.ids) do removed = removed + remove_letter(id) end
  return removed
end
