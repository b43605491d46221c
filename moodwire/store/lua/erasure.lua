-- See the package erasure.
local TRIMMED_A_CALL = 5000

local function next_input_id()
  local now = string.format('%d-0', now_ms())
  if call('EXISTS', tweets) == 0 then return now end
  local last = as_table(call('XINFO', 'STREAM', tweets))['last-generated-id']
  return before(last, now) and now or successor(last)
end

local function change_blocklist()
  require_set_up(erased, state)
  for _, id in ipairs(plan.spent) do call('XDEL', erased, id) end
  for _, fields in ipairs(plan.new) do call('HSET', state, 'erased_last', call('XADD', erased, '*', unpack(fields))) end
end

local function save_block()
  require_set_up(directory, state)
  local field = plan.stream .. '_listed_to'
  local listed = call('HGET', state, field) or '0-0'
  local trimmed = call('HGET', state, plan.stream .. '_trimmed_to') or '0-0'
  local starts_afresh = not before(trimmed, listed) and not before(trimmed, plan.after)
  if listed == plan.after or starts_afresh then
    call('XADD', directory, '*', 'v', plan.v, 'stream', plan.stream, 'after', plan.after, 'last', plan.last,
      'hashes', ARGV[2])
    call('HSET', state, field, plan.last)
  end
end

-- Does the book-keeping that an input entry's commit would have done.
local function count_as_done(id)
  local entry, bytes = call('XRANGE', tweets, id, id)[1], 0
  if not entry then return end
  for _, part in ipairs(entry[2]) do bytes = bytes + #part end
  count('waiting_bytes', -math.min(bytes, counter('waiting_bytes')))
  count('entries_done', 1)
  count('inputs', 1)
end

local function remove_entries()
  require_set_up(plan.key, state, packs)
  local groups, kept = groups_of(plan.key), {}
  local workers_group = plan.key == tweets and groups[GROUP]
  if plan.key == tweets and not workers_group then error({err = 'NOGROUP the workers have no group'}) end
  for _, id in ipairs(plan.ids) do
    local is_unfinished = workers_group
      and (before(workers_group['last-delivered-id'], id) or #call('XPENDING', tweets, GROUP, id, id, 1) > 0)
    if is_unfinished and posts_in(id) > 1 then
      kept[#kept + 1] = id -- the backlog is counted by `packs`, so the worker's commit removes it
    else
      if is_unfinished then count_as_done(id) end
      for name in pairs(groups) do call('XACK', plan.key, name, id) end
      if plan.key == dead then remove_letter(id) else call('XDEL', plan.key, id) end
    end
  end
  return kept
end

-- Drops the announcements that are too many, or older than the results' window, but none that a group has not acknowledged.
local function trim_announcements()
  local needed
  for _, group in pairs(groups_of(deletions)) do
    local first = group.oldest_pending or successor(group['last-delivered-id'])
    if not needed or before(first, needed) then needed = first end
  end
  local window_ms = 1000 * call('HGET', settings, 'results_window')
  local keep_from = string.format('%d-0', math.max(now_ms() - window_ms, 0))
  local excess = math.min(call('XLEN', deletions) - plan.most, TRIMMED_A_CALL)
  local oldest = excess > 0 and call('XRANGE', deletions, '-', needed or '+', 'COUNT', excess + 1) or {}
  if #oldest > 0 and before(keep_from, oldest[#oldest][1]) then keep_from = oldest[#oldest][1] end
  call('XTRIM', deletions, 'MINID', needed and before(needed, keep_from) and needed or keep_from)
end

local function add_announcements()
  require_set_up(deletions)
  for _, fields in ipairs(plan.deletions) do call('XADD', deletions, '*', unpack(fields)) end
  trim_announcements()
end

local function mark_copied()
  require_set_up(copied, state)
  for _, bit in ipairs(plan.bits) do call('SETBIT', copied, bit, 1) end
  if plan.complete_for then call('HSET', state, 'copied:' .. plan.complete_for, 1) end
end

local function enqueue()
  require_set_up(removals, seen, state)
  trim_announcements()
  if call('XLEN', removals) + call('XLEN', deletions) > 2 * plan.most then return 0 end
  local now = now_ms()
  for _, one in ipairs(plan.new) do
    if call('ZADD', seen, 'NX', now, one[1]) == 1 then call('XADD', removals, '*', unpack(one[2])) end
  end
  call('ZREMRANGEBYRANK', seen, 0, -plan.remembered - 1)
  count('removal_calls', 1) -- the write that a following WAIT needs, even if all were repeats
  return 1
end

local function drop_needless()
  require_set_up(removals, copied, state)
  if (call('HGET', state, 'removals_checked_to') or '0-0') ~= plan.after then return end
  local has_copy, has_unmarked_copy = false, false
  for name in pairs(groups_of(deletions)) do
    has_copy = true
    has_unmarked_copy = has_unmarked_copy or call('HEXISTS', state, 'copied:' .. name) == 0
  end
  -- While no result has been trimmed, a copy holds only what Redis does. So if room is short, it need not hear of all.
  local room = plan.never_trimmed and plan.most - call('XLEN', deletions) or math.huge
  for _, one in ipairs(plan.unmatched) do
    local id, bit = unpack(one)
    if has_unmarked_copy and room > 0 then
      room = room - 1
    elseif not has_copy or (bit and call('GETBIT', copied, bit) == 0) then
      call('XDEL', removals, id)
    end
  end
  call('HSET', state, 'removals_checked_to', plan.last)
end
