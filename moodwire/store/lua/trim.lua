-- Drops the oldest entries that are past their window or cap, but never one that some group has not finished.
-- See retention.py.
local MARKS_A_CALL, RECORDS_A_CALL, LONGEST_UNMARKED_MS = 500, 5000, 60000
local MOST_DROPS = 200
local CALL_NUMBER_MS, CHECKPOINT_MS = 86400000, 180 * 86400000
local now, more, doomed = now_ms(), 0, false

local function unfinished_by(groups, id)
  for name, group in pairs(groups) do
    if before(group['last-delivered-id'], id) or (group.oldest_pending and not before(id, group.oldest_pending)) then
      return name
    end
  end
end

-- On a quiet stream, 128 kB may take long to fill. Its last entries get a mark anyway, so that they can expire.
local function mark_quiet_tail(name, window_ms)
  local newest = call('XREVRANGE', LEDGERS[name], '+', '-', 'COUNT', 1)[1]
  local pause = window_ms > 0 and math.min(window_ms / 10, LONGEST_UNMARKED_MS) or LONGEST_UNMARKED_MS
  if counter(name .. '_bytes') > counter(name .. '_marked') and (not newest or now - id_ms(newest[1]) > pause) then
    mark(name)
  end
end

-- Drops a stream's entries up to a mark, and returns how many posts they held.
local function drop_through(name, key, last)
  local id, totals = last[1], as_table(last[2])
  local posts = call('XTRIM', key, 'MINID', successor(id))
  if name == 'tweets' then
    local extra = extra_posts_through(id)
    posts = posts + extra - counter('extra_trimmed')
    call('HSET', state, 'extra_trimmed', extra)
    call('XTRIM', packs, 'MINID', successor(id))
  elseif name == 'results' then
    posts = totals.posts - counter('results_expired') - counter('results_capped')
  end
  call('XTRIM', LEDGERS[name], 'MINID', successor(id))
  call('HSET', state, name .. '_freed', math.max(totals.bytes, counter(name .. '_freed')), name .. '_trimmed_to', id)
  return posts
end

-- Notes how many posts the cap had dropped up to an id, so that a reader can tell how many its window lacks. When
-- the list is full, every other note goes, which makes the answer less exact but never too low.
local function note_drop(name, id, posts)
  local field = name .. '_drops'
  local notes = cjson.decode(call('HGET', state, field) or '[]')
  if #notes >= MOST_DROPS then
    for i = #notes - 1, 1, -2 do table.remove(notes, i) end
  end
  notes[#notes + 1] = {id, call('HINCRBY', state, name .. '_capped', posts)}
  call('HSET', state, field, cjson.encode(notes))
end

-- Trims one stream to its window, and to a share of its cap. Returns the group that keeps it over the cap, if any.
-- The cap drops nothing past the id `allowed`, if that is given, and `doomed` then says how far it would have gone.
local function trim_stream(name, key, groups, share, allowed)
  local limit = plan.limits[name]
  mark_quiet_tail(name, limit.window_ms)
  local excess, freed = held_bytes(name) - limit.cap * share, counter(name .. '_freed')
  local expired, capped, holder, reached = nil, nil, nil, freed
  local oldest = call('XRANGE', LEDGERS[name], '-', '+', 'COUNT', 1)[1]
  local function is_old(ledger_mark) return limit.window_ms > 0 and id_ms(ledger_mark[1]) < now - limit.window_ms end
  if oldest and (excess > 0 or is_old(oldest)) then
    for i, ledger_mark in ipairs(call('XRANGE', LEDGERS[name], '-', '+', 'COUNT', MARKS_A_CALL)) do
      if not is_old(ledger_mark) and reached - freed >= excess then break end
      holder = unfinished_by(groups, ledger_mark[1])
      if holder then break end
      if is_old(ledger_mark) then
        expired = ledger_mark
      elseif allowed and before(allowed, ledger_mark[1]) then
        doomed = ledger_mark[1]
      else
        capped = ledger_mark
      end
      reached = tonumber(ledger_mark[2][2])
      if i == MARKS_A_CALL then more = 1 end
    end
  end
  if expired then count(name .. '_expired', drop_through(name, key, expired)) end
  if capped then note_drop(name, capped[1], drop_through(name, key, capped)) end
  if holder and reached - freed < excess then
    call('HSET', state, name .. '_held_by', holder)
    return holder
  end
  call('HDEL', state, name .. '_held_by')
  return false
end

-- Moves `floor` up and drops the ranges in `done` that it now covers (see set_up.lua). When nothing is waiting, it also
-- compares the entries that were added with those committed: any difference was deleted unread by another client.
local function settle(group)
  local delivered = group['last-delivered-id']
  if group.oldest_pending then
    local floor = call('XREVRANGE', tweets, '(' .. group.oldest_pending, '-', 'COUNT', 1)[1]
    if not floor then return end
    local settled
    for _, commit in ipairs(call('XRANGE', done, '-', '+', 'COUNT', RECORDS_A_CALL)) do
      if before(floor[1], string.match(commit[2][2], '%S+$')) then break end
      settled = commit[1]
    end
    if settled then
      call('HSET', state, 'floor', floor[1])
      call('XTRIM', done, 'MINID', successor(settled))
    end
  elseif call('XLEN', done) > 0 then
    call('HSET', state, 'floor', delivered)
    for _, entry in ipairs(call('HKEYS', suspects)) do
      if entry ~= '' then call('HDEL', suspects, entry) end
    end
    call('XTRIM', done, 'MINID', successor(call('XREVRANGE', done, '+', '-', 'COUNT', 1)[1][1]))
  end
  if not group.oldest_pending and #call('XRANGE', tweets, '(' .. delivered, '+', 'COUNT', 1) == 0 then
    local missing = entries_added() - counter('entries_done')
    if missing > 0 then
      count('entries_done', missing)
      local unaccounted = counter('entries_done') + counter('extra') - counter('inputs') - counter('lost')
      count('lost', math.max(missing, unaccounted))
    end
    if counter('waiting_bytes') ~= 0 then call('HSET', state, 'waiting_bytes', 0) end
  end
end

-- Looks at one page of checkpoints a minute.
local function forget_old_checkpoints()
  if now - counter('checkpoints_seen_at') < LONGEST_UNMARKED_MS then return end
  local cursor = call('HGET', state, 'checkpoints_cursor') or 0
  local page = call('HSCAN', checkpoints, cursor, 'COUNT', RECORDS_A_CALL)
  for name, checkpoint in pairs(as_table(page[2])) do
    local kept_ms = string.find(name, '^once:') and CALL_NUMBER_MS or CHECKPOINT_MS
    if name ~= '' and now - id_ms(checkpoint) > kept_ms then call('HDEL', checkpoints, name) end
  end
  call('HSET', state, 'checkpoints_cursor', page[1], 'checkpoints_seen_at', now)
end

-- Returns the group that holds the results over their cap, and how many were dropped unread.
local function trim_results()
  local readers = groups_of(results)
  if next(readers) then return trim_stream('results', results, readers, 1), 0 end
  local dropped_before = counter('results_capped')
  local only_files = held_bytes('results') > plan.limits.results.cap
    and tonumber(call('HGET', state, 'live_entries')) == entries_added() - counter('file_entries')
  local allowed = counter('fingerprints_logged') > 0 and plan.released_to
  trim_stream('results', results, readers, only_files and math.huge or 1, allowed)
  local unread = counter('results_capped') - dropped_before
  count('results_unread', unread)
  return false, unread
end

local function trim()
  require_set_up(unpack(KEYS))
  local groups = groups_of(tweets)
  if not groups[GROUP] then error({err = 'NOGROUP the workers have no group'}) end
  settle(groups[GROUP])
  trim_stream('tweets', tweets, groups, HEADROOM)
  trim_stream('dead', dead, groups_of(dead), 1)
  forget_old_checkpoints()
  if expire_fingerprints(plan.limits.repeats, plan.limits.results.cap) then more = 1 end
  local holder, unread = trim_results()
  return {holder, written_bytes(), more, unread, doomed}
end
