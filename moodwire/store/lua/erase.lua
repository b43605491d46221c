#!lua flags=allow-oom
-- Removes whole entries from a stream, so that no group waits for them and none is counted as lost.
-- plan: stream ('tweets', 'results' or 'dead'); ids. Returns the ids that must stay for now.
local key = ({tweets = tweets, results = results, dead = dead})[plan.stream]
require_set_up()
local groups, kept = groups_of(key), {}

local function is_unfinished(id)
  local group = plan.stream == 'tweets' and groups[GROUP]
  return group and (before(group['last-delivered-id'], id) or #call('XPENDING', tweets, GROUP, id, id, 1) > 0)
end

-- Does the book-keeping that the entry's commit would have done.
local function count_as_done(id)
  local bytes = 0
  for _, part in ipairs(call('XRANGE', tweets, id, id)[1][2]) do bytes = bytes + #part end
  count('waiting_bytes', -math.min(bytes, counter('waiting_bytes')))
  count('entries_done', 1)
  count('inputs', 1)
end

if plan.stream == 'tweets' and not groups[GROUP] then error({err = 'NOGROUP the workers have no group'}) end
for _, id in ipairs(plan.ids) do
  local unfinished = is_unfinished(id)
  if unfinished and posts_in(id) > 1 then
    kept[#kept + 1] = id -- the backlog is counted by `packs`, so the worker's commit removes it
  else
    if unfinished and #call('XRANGE', tweets, id, id) > 0 then count_as_done(id) end
    for name in pairs(groups) do call('XACK', key, name, id) end
    if plan.stream == 'dead' then remove_letter(id) else call('XDEL', key, id) end
  end
end
return kept
