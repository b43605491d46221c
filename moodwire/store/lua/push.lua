#!lua
-- Adds posts together with the record that they were added, so that repeating the call adds nothing.
-- plan: posts; bytes; cap; widths, if ARGV[2] is plain entries and not a packed one; and either
--   checkpoint {name, expected, position, digest} and producer (a name, to know its own write after a lost reply), or
--   seen (a mark for each post) and remembered (how many marks to keep).
-- Returns {'added', last id}, {'full', the group that holds the input}, {'moved', the checkpoint} if that is not where
-- the producer thought, or {'seen', which of the posts were, from 1}.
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

require_set_up()
local outcome = earlier_outcome()
if outcome then
  count('push_repeats', 1) -- also the write that a following WAIT needs, to confirm the earlier one
  return outcome
end
local held = held_bytes('tweets')
if held > 0 and held + plan.bytes > plan.cap then return {'full', call('HGET', state, 'tweets_held_by') or GROUP} end

local id
if plan.widths then
  id = add_rows(tweets, plan.widths, ARGV[2])
else
  id = call('XADD', tweets, '*', 'packed', ARGV[2])
  call('XADD', packs, id, 'posts', plan.posts, 'extra', call('HINCRBY', state, 'extra', plan.posts - 1))
end
count('waiting_bytes', plan.bytes)
record(id)
return {'added', id}
