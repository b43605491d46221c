#!lua flags=allow-oom
-- Adds deletions to their stream, and drops old ones that every group has acknowledged.
-- plan: deletions (each one's fields); done (their ids in `removals`); window_ms; most (how many are kept).
require_set_up()
for _, fields in ipairs(plan.deletions) do call('XADD', deletions, '*', unpack(fields)) end
for _, id in ipairs(plan.done) do call('XDEL', removals, id) end

local keep_from = string.format('%d-0', math.max(now_ms() - plan.window_ms, 0))
local excess = math.min(call('XLEN', deletions) - plan.most, 2 * #plan.deletions)
if excess > 0 then
  local oldest = call('XRANGE', deletions, '-', '+', 'COUNT', excess + 1)
  if before(keep_from, oldest[#oldest][1]) then keep_from = oldest[#oldest][1] end
end
for _, group in pairs(groups_of(deletions)) do
  local needed = group.oldest_pending or group['last-delivered-id']
  if before(needed, keep_from) then keep_from = needed end
end
call('XTRIM', deletions, 'MINID', keep_from)
