-- Writes a batch's outcomes and acknowledges its entries, all or nothing. See InputConsumer.commit in workers.py.
-- ARGV has a value for each of plan.widths (plain results of those widths, or a packed one), and then each dead letter's
-- original.
local runs = plan.runs
local first, last, entries = runs[1][1], runs[#runs][#runs[#runs]], 0
for _, run in ipairs(runs) do entries = entries + #run end

-- A quick way to see that every entry is still pending. The entries of a run follow each other in the stream. So if
-- the consumer has as many pending entries as the runs hold, and none outside the runs, they are the same.
local function holds_just_the_runs()
  local held, from = 0, '-'
  for _, holder in ipairs(call('XPENDING', tweets, GROUP)[4] or {}) do
    if holder[1] == plan.consumer then held = tonumber(holder[2]) end
  end
  if held ~= entries then return false end
  for _, run in ipairs(runs) do
    local next_held = call('XPENDING', tweets, GROUP, from, '+', 1, plan.consumer)[1]
    if not next_held or next_held[1] ~= run[1] then return false end
    from = '(' .. run[#run]
  end
  return #call('XPENDING', tweets, GROUP, from, '+', 1, plan.consumer) == 0
end

-- The entries that another worker has committed. The first commit counts, even if the entry has since been claimed.
local function finished_elsewhere()
  local finished = {}
  if holds_just_the_runs() then return finished end
  for _, run in ipairs(runs) do
    for _, id in ipairs(run) do
      if #call('XPENDING', tweets, GROUP, id, id, 1) == 0 then finished[#finished + 1] = id end
    end
  end
  return finished
end

local function add_results()
  local id
  for i, widths in ipairs(plan.widths) do
    id = widths and add_rows(results, widths, ARGV[1 + i]) or call('XADD', results, '*', 'packed', ARGV[1 + i])
  end
  if id then account('results', id, plan.sizes.results, plan.posts) end
end

local function add_dead_letters()
  local id
  for i, fields in ipairs(plan.letters) do
    fields[#fields + 1], fields[#fields + 2] = 'original', ARGV[1 + #plan.widths + i]
    id = call('XADD', dead, '*', unpack(fields))
  end
  if id then account('dead', id, plan.sizes.dead, #plan.letters) end
end

local function record_progress()
  local ranges = {}
  for i, run in ipairs(runs) do ranges[i] = run[1] .. ' ' .. run[#run] end
  call('XADD', done, '*', 'ranges', table.concat(ranges, ' '))
  local furthest = call('HGET', state, 'tweets_last')
  account('tweets', (furthest and before(last, furthest)) and furthest or last, plan.sizes.tweets, 0)
  if (count('waiting_bytes', -plan.sizes.tweets) or 0) < 0 then call('HSET', state, 'waiting_bytes', 0) end
  count('entries_done', entries)
  for _, id in ipairs(plan.deleted) do count('lost', posts_in(id)) end
  for name, amount in pairs(plan.counters) do count(name, amount) end
  local now = now_ms()
  call('HSET', state, 'committed_at', now, 'latency_ms', math.max(now - id_ms(first), 0))
end

local function last_result_ms() return id_ms(call('HGET', state, 'results_last') or '0') end

local function commit()
  require_set_up(results, dead, state, done, packs, tweets_ledger, results_ledger, dead_ledger, rollups, buckets)
  local finished = finished_elsewhere()
  if #finished > 0 then return {finished, 0} end
  if (call('HGET', state, 'erased_last') or '') ~= plan.blocklist then return false end

  local earlier_results = last_result_ms()
  add_results()
  add_dead_letters()
  record_progress()
  roll_up(earlier_results, last_result_ms())
  for _, run in ipairs(runs) do call('XACK', tweets, GROUP, unpack(run)) end
  for _, id in ipairs(plan.emptied) do call('XDEL', tweets, id) end
  return {{}, written_bytes()}
end
