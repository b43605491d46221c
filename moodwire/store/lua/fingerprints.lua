-- The fingerprints of the posts that the partition has had. See fingerprints.py.
local MEMBERS_A_COMMAND, MEMBERS_A_TRIM, BYTES_A_MEMBER = 4000, 50000, 64

-- Runs a set's command on a slice of the members at a time, since `unpack` has a limit. Returns each reply.
local function in_slices(command, members)
  local replies = {}
  for first = 1, #members, MEMBERS_A_COMMAND do
    local last = math.min(first + MEMBERS_A_COMMAND - 1, #members)
    replies[#replies + 1] = call(command, fingerprints, unpack(members, first, last))
  end
  return replies
end

-- The places, from 0, of the members that the set has.
local function known_places(members)
  local places = {}
  for slice, answers in ipairs(in_slices('SMISMEMBER', members)) do
    for at = 1, #answers do
      if answers[at] == 1 then places[#places + 1] = (slice - 1) * MEMBERS_A_COMMAND + at - 1 end
    end
  end
  return places
end

-- `packed` is the same members, as the msgpack array that they came in.
local function remember(members, packed)
  if #members == 0 then return end
  call('XADD', fingerprint_log, '*', 'members', packed)
  count('fingerprints_logged', #members)
  in_slices('SADD', members)
end

local function fingerprint_bytes() return counter('fingerprints_logged') * BYTES_A_MEMBER end

-- Drops the oldest fingerprints while they are past their window or their cap. Returns whether there is more to do.
-- A short post's result is smaller than its fingerprint, so they may also have the room that the results leave.
local function expire_fingerprints(limit, results_cap)
  local cap = limit.cap + math.max(results_cap - held_bytes('results'), 0)
  local oldest_ms, expired = limit.window_ms > 0 and now_ms() - limit.window_ms or 0, 0
  while expired < MEMBERS_A_TRIM do
    local oldest = call('XRANGE', fingerprint_log, '-', '+', 'COUNT', 1)[1]
    if not oldest then return false end
    local is_old = id_ms(oldest[1]) < oldest_ms
    if not is_old and fingerprint_bytes() <= cap then return false end
    local members = cmsgpack.unpack(oldest[2][2])
    if in_slices('SREM', members)[1] > 0 and not is_old then
      call('HSET', state, 'repeats_capped_to', math.floor(id_ms(oldest[1]) / 1000))
    end
    call('XTRIM', fingerprint_log, 'MINID', successor(oldest[1]))
    count('fingerprints_logged', -#members)
    expired = expired + #members
  end
  return true
end

local function find_members() return known_places(cmsgpack.unpack(ARGV[2])) end

local function add_members() remember(cmsgpack.unpack(ARGV[2]), ARGV[2]) end

local function remove_members() in_slices('SREM', cmsgpack.unpack(ARGV[2])) end

local function note_migration() call('HSET', state, 'migrated_at', math.ceil(now_ms() / 1000)) end
