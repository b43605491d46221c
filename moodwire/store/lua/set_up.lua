-- Makes a partition's missing keys and its group. Every key exists from then on, even when empty, because a script
-- that names a missing key is refused for the whole of a slot migration.

local function create(key, kind)
  if kind == 'hash' then
    call('HSET', key, '', '')
  elseif kind == 'zset' then
    call('ZADD', key, 0, '')
  elseif kind == 'set' then
    call('SADD', key, '')
  elseif kind == 'string' then
    call('SETBIT', key, 0, 0)
  else
    call('XGROUP', 'CREATE', key, 'none', '0', 'MKSTREAM')
    call('XGROUP', 'DESTROY', key, 'none')
  end
end

-- Makes the workers' group again after someone has destroyed it, without repeating or skipping an entry. Every entry
-- up to the id in the state's `floor` is committed, and the stream `done` lists the ranges committed after that. The
-- new group starts after the last range, and the entries between the ranges are made pending.
local function restore_group()
  local ranges, position = {}, call('HGET', state, 'floor') or '0-0'
  for _, record in ipairs(call('XRANGE', done, '-', '+')) do
    for first, last in string.gmatch(record[2][2], '(%S+) (%S+)') do ranges[#ranges + 1] = {first, last} end
  end
  table.sort(ranges, function(a, b) return before(a[1], b[1]) end)
  call('XGROUP', 'CREATE', tweets, GROUP, position)
  for _, range in ipairs(ranges) do
    if before(position, range[1]) then
      for _, entry in ipairs(call('XRANGE', tweets, '(' .. position, '(' .. range[1])) do
        call('XCLAIM', tweets, GROUP, 'restored', 0, entry[1], 'TIME', 1, 'FORCE', 'JUSTID')
      end
    end
    if before(position, range[2]) then position = range[2] end
  end
  call('XGROUP', 'SETID', tweets, GROUP, position)
end

-- Resets the input's counters and ledger, after someone has deleted the input stream.
local function forget_input()
  count('wipes', 1)
  call('HDEL', state, 'floor', 'entries_done', 'inputs', 'waiting_bytes', 'extra', 'extra_trimmed', 'tweets_last',
    'tweets_bytes', 'tweets_marked', 'tweets_freed')
  for _, key in ipairs({packs, done, tweets_ledger}) do
    call('DEL', key)
    create(key, 'stream')
  end
end

local function make_keys()
  check_types(KEYS)
  local lost_results = call('EXISTS', results) == 0 and counter('results_posts') > 0
  for _, key in ipairs(KEYS) do
    if call('EXISTS', key) == 0 then create(key, TYPES[key]) end
  end
  if lost_results then
    count('wipes', 1)
    call('HSET', state, 'results_freed', counter('results_bytes'))
  end
  if not groups_of(tweets)[GROUP] then
    if entries_added() < counter('entries_done') then forget_input() end
    restore_group()
  end
end

local function store_settings()
  make_keys()
  for name, value in pairs(plan.initial) do call('HSETNX', settings, name, value) end
  call('HSETNX', settings, 'created', now_ms())
  local partitions = plan.changes.partitions
  if not partitions or partitions == tonumber(call('HGET', settings, 'partitions')) then
    for name, value in pairs(plan.changes) do call('HSET', settings, name, value) end
  end
  return call('HGETALL', settings)
end

local function join_group()
  require_set_up()
  if not groups_of(plan.key)[plan.group] then call('XGROUP', 'CREATE', plan.key, plan.group, plan.after) end
end

local function swap_setting()
  require_set_up()
  if (call('HGET', settings, plan.name) or '') ~= plan.expected then return 0 end
  call('HSET', settings, plan.name, plan.value)
  return 1
end
