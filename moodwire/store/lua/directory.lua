#!lua
-- Saves a block of the directory (see directory.py), if it follows the last one of its stream. ARGV[2] has its hashes.
-- plan: v; stream; after; last.
require_set_up()
local field = plan.stream .. '_listed_to'
local listed, trimmed = call('HGET', state, field) or '0-0', call('HGET', state, plan.stream .. '_trimmed_to') or '0-0'
local starts_afresh = not before(trimmed, listed) and not before(trimmed, plan.after)
if listed == plan.after or starts_afresh then
  call('XADD', directory, '*', 'v', plan.v, 'stream', plan.stream, 'after', plan.after, 'last', plan.last,
    'hashes', ARGV[2])
  call('HSET', state, field, plan.last)
end
