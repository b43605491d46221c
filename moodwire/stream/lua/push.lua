#!lua
-- Adds posts and moves their source's checkpoint, both or neither.
-- plan: checkpoint {name, expected, position, digest}; widths, if ARGV[2] is plain entries and not a packed one;
--   posts; bytes; cap; producer (a name, to know its own write again after a lost reply).
-- Returns {'added', last id}, {'moved', the checkpoint} if it is not where the producer thought, or {'full', why}.
require_set_up()
local checkpoint = plan.checkpoint
local stored = call('HGET', checkpoints, checkpoint.name) or '0 0 - - -'
local position, producer, last_id = string.match(stored, '%d+ (%d+) %S+ (%S+) (%S+)')
if tonumber(position) ~= checkpoint.expected then
  count('push_repeats', 1) -- also the write that a following WAIT needs, to confirm the earlier one
  if producer == plan.producer and tonumber(position) == checkpoint.position then return {'added', last_id} end
  return {'moved', stored}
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
call('HSET', checkpoints, checkpoint.name,
  string.format('%d %d %s %s %s', now_ms(), checkpoint.position, checkpoint.digest, plan.producer, id))
return {'added', id}
