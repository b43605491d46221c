#!lua flags=allow-oom
-- Takes over entries that have been pending for too long, and forgets consumers that are long gone.
-- plan: consumer, idle_ms, cursor, count. Returns {next cursor, entries claimed, posts that someone deleted}.
local FORGET_AFTER_MS = 600000

require_set_up()
local cursor, claimed, deleted = unpack(
  call('XAUTOCLAIM', tweets, GROUP, plan.consumer, plan.idle_ms, plan.cursor, 'COUNT', plan.count, 'JUSTID'))

-- Redis names a deleted entry only once, so it is counted here, where no lost reply can hide it.
local lost = 0
for _, id in ipairs(deleted) do lost = lost + posts_in(id) end
count('lost', lost)
count('entries_done', #deleted)

for _, flat in ipairs(call('XINFO', 'CONSUMERS', tweets, GROUP)) do
  local consumer = as_table(flat)
  if consumer.pending == 0 and consumer.idle > FORGET_AFTER_MS then
    call('XGROUP', 'DELCONSUMER', tweets, GROUP, consumer.name)
  end
end
return {cursor, #claimed, lost}
