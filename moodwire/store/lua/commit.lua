#!lua flags=allow-oom
-- Writes a batch's outcomes and acknowledges its entries, all or nothing.
-- plan: consumer; ids; fresh (the ids came from one read of new entries); outputs (for each value that leads ARGV, the
--   widths of its plain results, or false for a packed one); letters (fields of dead letters, whose originals follow
--   in ARGV); deleted (ids whose entries someone removed); counters; rollups; posts; bytes {tweets, results, dead};
--   erased (the version of the deletions in force that the worker applied); emptied (ids whose posts they all cover).
-- Returns {the ids that are no longer pending}, having written nothing, or {{}, bytes written so far, packs ahead}.
-- If more deletions are in force by now, it writes nothing and returns nothing.
local ids = plan.ids
local first, last = ids[1], ids[#ids]
local ACKS_A_CALL = 4000 -- unpack fails at 8,000 values

-- A quick way to see that every entry is still pending. One read of new entries gives consecutive ones. If the
-- consumer has as many pending entries as it read, and none before the first or after the last, they are the same.
local function holds_whole_run()
  for _, holder in ipairs(call('XPENDING', tweets, GROUP)[4] or {}) do
    if holder[1] == plan.consumer then
      return tonumber(holder[2]) == #ids
        and call('XPENDING', tweets, GROUP, '-', '+', 1, plan.consumer)[1][1] == first
        and #call('XPENDING', tweets, GROUP, last, '+', 2, plan.consumer) == 1
    end
  end
end

-- The entries that another worker has committed. The first commit counts, even if the entry has since been claimed.
local function finished_elsewhere()
  local finished = {}
  if not (plan.fresh and holds_whole_run()) then
    for _, id in ipairs(ids) do
      if #call('XPENDING', tweets, GROUP, id, id, 1) == 0 then finished[#finished + 1] = id end
    end
  end
  return finished
end

local function add_results()
  local id
  for i, widths in ipairs(plan.outputs) do
    id = widths and add_rows(results, widths, ARGV[1 + i]) or call('XADD', results, '*', 'packed', ARGV[1 + i])
  end
  if id then account('results', id, plan.bytes.results, plan.posts) end
end

local function add_dead_letters()
  local id
  for i, fields in ipairs(plan.letters) do
    fields[#fields + 1], fields[#fields + 2] = 'original', ARGV[1 + #plan.outputs + i]
    id = call('XADD', dead, '*', unpack(fields))
  end
  if id then account('dead', id, plan.bytes.dead, #plan.letters) end
end

local function record_progress()
  local ranges = {}
  if plan.fresh then
    ranges[1] = first .. ' ' .. last
  else
    for i, id in ipairs(ids) do ranges[i] = id .. ' ' .. id end
  end
  call('XADD', done, '*', 'ranges', table.concat(ranges, ' '))
  local furthest = call('HGET', state, 'tweets_last')
  account('tweets', (furthest and before(last, furthest)) and furthest or last, plan.bytes.tweets, 0)
  if (count('waiting_bytes', -plan.bytes.tweets) or 0) < 0 then call('HSET', state, 'waiting_bytes', 0) end
  count('entries_done', #ids)
  for _, id in ipairs(plan.deleted) do count('lost', posts_in(id)) end
  for name, amount in pairs(plan.counters) do count(name, amount) end
  local now = now_ms()
  call('HSET', state, 'committed_at', now, 'latency_ms', math.max(now - id_ms(first), 0))
end

-- include roll_up.lua

local function last_result_ms() return id_ms(call('HGET', state, 'results_last') or '0') end

require_set_up(results, dead, state, done, packs, tweets_ledger, results_ledger, dead_ledger, rollups, buckets)
local finished = finished_elsewhere()
if #finished > 0 then return {finished} end
if (call('HGET', state, 'erased_last') or '') ~= plan.erased then return false end

local earlier_results = last_result_ms()
add_results()
add_dead_letters()
record_progress()
roll_up(earlier_results, last_result_ms())
for from = 1, #ids, ACKS_A_CALL do
  call('XACK', tweets, GROUP, unpack(ids, from, math.min(from + ACKS_A_CALL - 1, #ids)))
end
for _, id in ipairs(plan.emptied) do call('XDEL', tweets, id) end
local written = counter('tweets_bytes') + counter('results_bytes') + counter('dead_bytes')
return {{}, written, #call('XRANGE', packs, '(' .. last, '+', 'COUNT', 1)}
