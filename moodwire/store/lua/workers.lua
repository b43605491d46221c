-- See workers.py.
local MOST_HELD = 10000

local function sweep()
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
    if consumer.pending == 0 and consumer.idle > plan.forget_ms then
      call('XGROUP', 'DELCONSUMER', tweets, GROUP, consumer.name)
    end
  end
  return {cursor, #claimed, lost}
end

local function held_entries() return call('XPENDING', tweets, GROUP, '-', '+', MOST_HELD, plan.consumer) end

-- JUSTID leaves the entries' delivery counts alone.
local function renew_claims()
  for _, entry in ipairs(held_entries()) do call('XCLAIM', tweets, GROUP, plan.consumer, 0, entry[1], 'JUSTID') end
end

-- DELCONSUMER would drop the consumer's pending entries. So one that has any stays, and they are marked as long idle.
local function leave_group()
  local held = held_entries()
  if #held == 0 then call('XGROUP', 'DELCONSUMER', tweets, GROUP, plan.consumer) end
  for _, entry in ipairs(held) do call('XCLAIM', tweets, GROUP, plan.consumer, 0, entry[1], 'TIME', 1, 'JUSTID') end
end

local function note_suspect()
  local notes = cjson.decode(call('HGET', suspects, plan.entry) or '{}')
  notes[plan.worker] = plan.note
  call('HSET', suspects, plan.entry, cjson.encode(notes))
  return cjson.encode(notes)
end

local function clear_suspect() call('HDEL', suspects, plan.entry) end

local function heartbeat()
  require_set_up()
  put_record(workers, plan.worker, plan.report, plan.forget_ms)
  if plan.wiped then call('HSETNX', state, 'wipes', 1) end
  return call('HGET', registry, 'live')
end
