-- See log.py.

local function join_group()
  require_set_up()
  if not groups_of(plan.key)[plan.group] then call('XGROUP', 'CREATE', plan.key, plan.group, plan.after) end
end
