-- Adds posts, their fingerprints and their source's new position in one step. See pushes.py.

local function state_of_input()
  local found = call('HMGET', state, 'erased_last', 'waiting_bytes', 'tweets_bytes', 'tweets_freed')
  local waiting = math.max(tonumber(found[2]) or 0, 0)
  return found[1] or '', waiting, waiting + (tonumber(found[3]) or 0) - (tonumber(found[4]) or 0)
end

-- Trimming frees only its headroom. So the finished posts that it leaves hold up no entry, even a larger one.
local function is_full(waiting, held)
  if held <= HEADROOM * plan.input_cap then held = waiting end
  return held > 0 and held + plan.bytes > plan.input_cap
end

-- A consumer group needs no such care: results that it has not read are never dropped.
-- Fingerprints that are over their own cap take their room from the results.
local function would_push_out_results(waiting, members)
  local room = plan.results_cap - math.max(fingerprint_bytes() + members * BYTES_A_MEMBER - plan.repeats_cap, 0)
  local taken = held_bytes('results') + waiting * plan.growth
  return taken > 0 and taken + plan.bytes * plan.growth > room and not next(groups_of(results))
end

-- The sizes above are estimates. So trim.lua drops no unread result until an entry arrives from a live source.
local function note_bulk_entries(added)
  local in_bulk = call('HINCRBY', state, 'file_entries', added)
  call('HSET', state, 'live_entries', entries_added() - in_bulk)
end

-- Returns the first entry's id.
local function add_entries()
  local first, added = nil, 0
  for number, entry in ipairs(plan.entries) do
    local posts, widths, data, id = entry[1], entry[2], ARGV[3 + number], nil
    if widths then
      id = select(2, add_rows(tweets, widths, data))
    else
      id = call('XADD', tweets, '*', 'packed', data)
      call('XADD', packs, id, 'posts', posts, 'extra', call('HINCRBY', state, 'extra', posts - 1))
    end
    first, added = first or id, added + (widths and posts or 1)
  end
  count('waiting_bytes', plan.bytes)
  if plan.is_bulk and added > 0 then note_bulk_entries(added) end
  return first or '-'
end

local function add_posts()
  require_set_up(packs, fingerprint_log, fingerprints)
  local source, lowest, highest, position, digest = unpack(plan.move)
  local stored = record(checkpoints, source) or '0 - - -'
  local reached, writer, first_id = string.match(stored, '(%d+) %S+ (%S+) (%S+)')
  reached = tonumber(reached)
  if reached < lowest or reached > highest then
    count('push_repeats', 1) -- WAIT confirms an earlier call's posts only if this call has written something too
    if reached == position and writer == plan.writer then return {'added', first_id, {}} end
    return {'moved', stored, {}}
  end

  local erased_last, waiting, held = state_of_input()
  if erased_last ~= plan.erased then return {'erased', '', {}} end
  local members = cmsgpack.unpack(ARGV[2])
  local known = known_places(members)
  if #known > 0 then return {'repeats', '', known} end
  if plan.bytes > 0 and plan.step ~= 'force' then
    if plan.is_bulk and would_push_out_results(waiting, #members) then return {'no room', '', {}} end
    if is_full(waiting, held) then return {'full', call('HGET', state, 'tweets_held_by') or GROUP, {}} end
  end
  if plan.step == 'check' then return {'added', '-', {}} end

  local id = add_entries()
  if ARGV[3] == '' then remember(members, ARGV[2]) else remember(cmsgpack.unpack(ARGV[3]), ARGV[3]) end
  put_record(checkpoints, source, string.format('%d %s %s %s', position, digest, plan.writer, id))
  return {'added', id, {}}
end
