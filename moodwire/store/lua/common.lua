-- Helpers for every script. scripts.py puts a variable for each key before them, and TYPES, which has each key's type.
local GROUP = 'workers'
local plan = cmsgpack.unpack(ARGV[1])
local call = redis.call

local function now_ms()
  local time = call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

local function as_table(flat)
  local named = {}
  for i = 1, #flat, 2 do named[flat[i]] = flat[i + 1] end
  return named
end

-- Lua's numbers would round an id, and ids do not sort as strings: compare each half by length, then by digits.
local function before(a, b)
  local a_time, a_count = string.match(a, '(%d+)-(%d+)')
  local b_time, b_count = string.match(b, '(%d+)-(%d+)')
  if a_time ~= b_time then return #a_time < #b_time or (#a_time == #b_time and a_time < b_time) end
  return #a_count < #b_count or (#a_count == #b_count and a_count < b_count)
end

local function successor(id)
  local time, sequence = string.match(id, '(%d+)-(%d+)')
  return #sequence < 15 and string.format('%s-%d', time, sequence + 1) or id
end

local function id_ms(id) return tonumber(string.match(id, '%d+')) end

local function counter(name) return tonumber(call('HGET', state, name)) or 0 end

local function count(name, amount)
  if amount ~= 0 then return call('HINCRBY', state, name, amount) end
end

-- A script does not roll back, so whatever could fail half-way is checked before the first write.
local function check_types(keys)
  for _, key in ipairs(keys) do
    local found = call('TYPE', key).ok
    if found ~= 'none' and found ~= TYPES[key] then
      error({err = 'WRONGTYPE ' .. key .. ' is a ' .. found .. ', not a ' .. TYPES[key]})
    end
  end
end

-- Fails if any key is missing, or if one of those given has the wrong type.
local function require_set_up(...)
  check_types({...})
  if call('EXISTS', unpack(KEYS)) < #KEYS then error({err = 'NOGROUP the partition is not set up'}) end
end

-- A record's value, or false if there is none. See records.py.
local function record(key, name)
  local stored = call('HGET', key, name)
  return stored and string.match(stored, '^%d+ (.*)')
end

local function put_record(key, name, value, keep_ms)
  local now = now_ms()
  if call('HSET', key, name, string.format('%d ', now) .. value) == 0 or not keep_ms then return end
  for other, stored in pairs(as_table(call('HGETALL', key))) do
    if other ~= '' and now - id_ms(stored) > keep_ms then call('HDEL', key, other) end
  end
end

local function groups_of(key)
  local groups = {}
  if call('EXISTS', key) == 1 then
    for _, flat in ipairs(call('XINFO', 'GROUPS', key)) do
      local group = as_table(flat)
      group.oldest_pending = call('XPENDING', key, group.name)[2]
      groups[group.name] = group
    end
  end
  return groups
end

local function entries_added() return as_table(call('XINFO', 'STREAM', tweets))['entries-added'] end

-- Adds plain entries, and returns the last id and the first. `values` is their names and values as one run of msgpack
-- strings, and `widths` says how many each entry has. They go from the decoder straight to XADD, as a table would cost
-- a fifth more.
local function add_rows(key, widths, values)
  local decode, at, id, first = cmsgpack.unpack_limit, 0, nil, nil
  local function add(next_at, ...) return next_at, call('XADD', key, '*', ...) end
  for row = 1, #widths do
    at, id = add(decode(values, widths[row], at))
    first = first or id
  end
  return id, first
end

-- Each of the three main streams has a ledger: a small stream with a mark for about every 128 kB. A mark has the id
-- of an entry, and the total bytes and posts that the main stream had received up to it. From two marks, trimming
-- knows how much it frees without reading the entries between them.
local LEDGERS = {tweets = tweets_ledger, results = results_ledger, dead = dead_ledger}
local MARK_BYTES = 131072

local function mark(name)
  local id, bytes, posts = unpack(call('HMGET', state, name .. '_last', name .. '_bytes', name .. '_posts'))
  -- XADD refuses an id that is marked already; a later mark covers those bytes.
  if id and not redis.pcall('XADD', LEDGERS[name], id, 'bytes', bytes, 'posts', posts or 0).err then
    call('HSET', state, name .. '_marked', bytes)
  end
end

local function account(name, last_id, bytes, posts)
  call('HSET', state, name .. '_last', last_id)
  count(name .. '_posts', posts)
  if call('HINCRBY', state, name .. '_bytes', bytes) - counter(name .. '_marked') >= MARK_BYTES then mark(name) end
end

local function written_bytes() return counter('tweets_bytes') + counter('results_bytes') + counter('dead_bytes') end

local HEADROOM = 0.85 -- trimming input below its cap leaves room for producers

local function held_bytes(name)
  local waiting = name == 'tweets' and math.max(counter('waiting_bytes'), 0) or 0
  return counter(name .. '_bytes') - counter(name .. '_freed') + waiting
end

-- Redis counts entries, and we count posts. So `packs` has a record for each packed input entry, with its number of
-- posts and a running total of the extra ones: those beyond the first of each entry.
local function extra_posts_through(id)
  local pack = call('XREVRANGE', packs, id, '-', 'COUNT', 1)[1]
  return pack and tonumber(pack[2][4]) or counter('extra_trimmed')
end

local function posts_in(id)
  local pack = call('XRANGE', packs, id, id)[1]
  return pack and tonumber(pack[2][2]) or 1
end

-- A ledger holds running totals, so one letter's bytes cannot be taken out. They are freed when the stream is empty.
local function remove_letter(id)
  local removed = call('XDEL', dead, id)
  if call('XLEN', dead) == 0 then call('HSET', state, 'dead_freed', counter('dead_bytes')) end
  return removed
end
