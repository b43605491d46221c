#!lua
-- Adds posts together with the record that they were added, so that repeating the call adds nothing.
-- plan: posts (perhaps none); bytes; cap; widths, if ARGV[2] is plain entries and not a packed one; and either
--   checkpoint {name, expected, position, digest} and producer (a name, to know its own write after a lost reply), or
--   seen (a mark for each post) and remembered (how many marks to keep).
--   With fingerprints in ARGV[3]: window (seconds), and again (add the posts even if they are repeats).
--   For a file: results {cap, growth (a result's size over its post's)}.
-- Returns {'added', last id}, or else, having added nothing:
--   {'moved', the checkpoint}, if that is not where the producer thought;
--   {'seen', positions} or {'repeats', positions}: which of the marks or fingerprints are known, counting from 1;
--   {'full', the group that holds the input}; {'no room', the bytes of results that are held}.
-- include repeats.lua
local checkpoint = plan.checkpoint

local function earlier_outcome()
  if checkpoint then
    local stored = call('HGET', checkpoints, checkpoint.name) or '0 0 - - -'
    local position, producer, last_id = string.match(stored, '%d+ (%d+) %S+ (%S+) (%S+)')
    if tonumber(position) == checkpoint.expected then return end
    if producer == plan.producer and tonumber(position) == checkpoint.position then return {'added', last_id} end
    return {'moved', stored}
  end
  local rows = {}
  for row, score in ipairs(call('ZMSCORE', seen, unpack(plan.seen))) do
    if score then rows[#rows + 1] = row end
  end
  if #rows > 0 then return {'seen', rows} end
end

local function record(id)
  local now = now_ms()
  if checkpoint then
    local fields = {string.format('%d %d', now, checkpoint.position), checkpoint.digest, plan.producer, id}
    return call('HSET', checkpoints, checkpoint.name, table.concat(fields, ' '))
  end
  for _, post_mark in ipairs(plan.seen) do call('ZADD', seen, now, post_mark) end
  call('ZREMRANGEBYRANK', seen, 0, -plan.remembered - 1)
end

-- Trimming frees only its headroom. So the finished posts that it leaves hold up no entry, even a larger one.
local function is_full()
  local held = held_bytes('tweets')
  if held <= HEADROOM * plan.cap then held = math.max(counter('waiting_bytes'), 0) end
  return held > 0 and held + plan.bytes > plan.cap
end

-- A consumer group needs no such care: results that it has not read are never dropped.
local function would_push_out_results()
  if next(groups_of(results)) then return false end
  local taken = held_bytes('results') + math.max(counter('waiting_bytes'), 0) * plan.results.growth
  return taken > 0 and taken + plan.bytes * plan.results.growth > plan.results.cap
end

-- The sizes above are estimates. So trim.lua drops no unread result until an entry arrives that is not from a file.
local function note_file_entries(added)
  local from_files = call('HINCRBY', state, 'file_entries', added)
  call('HSET', state, 'live_entries', entries_added() - from_files)
end

local function add_posts()
  count('waiting_bytes', plan.bytes)
  if plan.widths then return add_rows(tweets, plan.widths, ARGV[2]) end
  local id = call('XADD', tweets, '*', 'packed', ARGV[2])
  call('XADD', packs, id, 'posts', plan.posts, 'extra', call('HINCRBY', state, 'extra', plan.posts - 1))
  return id
end

require_set_up(unpack(KEYS))
local outcome = earlier_outcome()
if outcome then
  count('push_repeats', 1) -- WAIT confirms an earlier call's posts only if this call has written something too
  return outcome
end

local fingerprints, remember = ARGV[3] or '', nil
if #fingerprints > 0 then
  local known
  known, remember = look_up(fingerprints, math.floor(now_ms() / 1000) - plan.window)
  if #known > 0 and not plan.again then return {'repeats', known} end
end
if plan.posts == 0 then
  record('-')
  return {'added', '-'}
end
if plan.results and would_push_out_results() then return {'no room', held_bytes('results')} end
if is_full() then return {'full', call('HGET', state, 'tweets_held_by') or GROUP} end
local id = add_posts()
if plan.results then note_file_entries(plan.widths and #plan.widths or 1) end
if remember then remember() end
record(id)
return {'added', id}
