-- Included by other scripts: the fingerprints of the posts that the partition has had, to tell repeats by.
--
-- A Redis set would take some 60 bytes for each. So `repeats` is a hash of numbered buckets, and a bucket is a string
-- of 12-byte records: a fingerprint of 8 bytes, and the Unix time at which it was added. The table grows by linear
-- hashing, one bucket at a time, so that no call has much to do. Its field `layout` holds four numbers: the format's
-- version, the number of buckets, the number of records, and the time before which all records have been forgotten.
local FINGERPRINT_BYTES, RECORD_BYTES, RECORDS_A_BUCKET = 8, 12, 20
local BYTES_A_POST, FIELDS_A_CALL = 16, 2000

local function read_layout()
  local size, records, since = string.match(call('HGET', repeats, 'layout') or '', '^1 (%d+) (%d+) (%d+)')
  return {size = tonumber(size) or 1, records = tonumber(records) or 0, since = tonumber(since)}
end

local function write_layout(layout)
  call('HSET', repeats, 'layout', string.format('1 %d %d %d', layout.size, layout.records, layout.since))
end

-- The least power of two that is above a number.
local function power_above(number)
  local _, exponent = math.frexp(number)
  return 2 ^ exponent
end

local unpack_number, sub, find = struct.unpack, string.sub, string.find

local function bucket_of(records, at, size, span)
  local number = unpack_number('<I4', records, at) % span
  return number < size and number or number - span / 2
end

local function added_at(records, at) return (unpack_number('<I4', records, at + FINGERPRINT_BYTES)) end

-- Moves about half of the oldest unsplit bucket to a new one at the end.
local function split_bucket(layout)
  local new, span = layout.size, power_above(layout.size)
  local old = new - span / 2
  local records, stay, move, stayed, moved = call('HGET', repeats, old) or '', {}, {}, 0, 0
  layout.size = new + 1
  for at = 1, #records, RECORD_BYTES do
    if unpack_number('<I4', records, at) % span == old then
      stayed = stayed + 1
      stay[stayed] = sub(records, at, at + RECORD_BYTES - 1)
    else
      moved = moved + 1
      move[moved] = sub(records, at, at + RECORD_BYTES - 1)
    end
  end
  if moved > 0 then call('HSET', repeats, old, table.concat(stay), new, table.concat(move)) end
end

-- Looks up a run of fingerprints. Returns the positions, from 1, of those added since a time, and a function that
-- adds them all.
local function look_up(fingerprints, since)
  local layout, posts, found = read_layout(), #fingerprints / FINGERPRINT_BYTES, {}
  local size, span = layout.size, power_above(layout.size)
  local numbers, places, homes, used = {}, {}, {}, 0 -- the buckets in use, the place of each, and each post's place
  for position = 1, posts do
    local number = bucket_of(fingerprints, (position - 1) * FINGERPRINT_BYTES + 1, size, span)
    if not places[number] then
      used = used + 1
      numbers[used], places[number] = number, used
    end
    homes[position] = places[number]
  end
  local contents = call('HMGET', repeats, unpack(numbers))

  local stamp = struct.pack('<I4', math.floor(now_ms() / 1000))
  for position = 1, posts do
    local fingerprint = sub(fingerprints, (position - 1) * FINGERPRINT_BYTES + 1, position * FINGERPRINT_BYTES)
    local records = contents[homes[position]] or ''
    local at = find(records, fingerprint, 1, true)
    if at and at % RECORD_BYTES == 1 then
      if added_at(records, at) >= since then found[#found + 1] = position end
      records = sub(records, 1, at - 1) .. sub(records, at + RECORD_BYTES)
    else
      layout.records = layout.records + 1
    end
    contents[homes[position]] = records .. fingerprint .. stamp
  end

  return found, function()
    for skipped = 0, used - 1, FIELDS_A_CALL do
      local flat = {}
      for i = 1, math.min(FIELDS_A_CALL, used - skipped) do
        flat[2 * i - 1] = numbers[skipped + i]
        flat[2 * i] = contents[skipped + i]
      end
      call('HSET', repeats, unpack(flat))
    end
    while layout.records > layout.size * RECORDS_A_BUCKET do split_bucket(layout) end
    layout.since = layout.since or struct.unpack('<I4', stamp)
    write_layout(layout)
  end
end

local function forget_in_bucket(number, before_time)
  local records, kept = call('HGET', repeats, number) or '', {}
  for at = 1, #records, RECORD_BYTES do
    if added_at(records, at) >= before_time then kept[#kept + 1] = string.sub(records, at, at + RECORD_BYTES - 1) end
  end
  local forgotten = #records / RECORD_BYTES - #kept
  if #kept == 0 then
    call('HDEL', repeats, number)
  elseif forgotten > 0 then
    call('HSET', repeats, number, table.concat(kept))
  end
  return forgotten
end

-- Forgets fingerprints that are past the window, or the oldest if they are over their cap. A pass over all the
-- buckets takes several calls. Returns whether one is under way.
local function forget_fingerprints(limit)
  local layout, now = read_layout(), math.floor(now_ms() / 1000)
  local from = tonumber(call('HGET', state, 'repeats_cursor'))
  if not from then
    if layout.records == 0 then return false end
    local window = limit.window_ms / 1000
    if now - layout.since > 1.1 * window + 1 then
      layout.since = now - window
    elseif layout.records * BYTES_A_POST > limit.cap and layout.since < now - 1 then
      layout.since = layout.since + math.ceil((now - layout.since) / 4)
      call('HSET', state, 'repeats_capped_to', layout.since)
    else
      return false
    end
    from = 0
  end
  local to = math.min(from + FIELDS_A_CALL, layout.size)
  for number = from, to - 1 do layout.records = layout.records - forget_in_bucket(number, layout.since) end
  write_layout(layout)
  if to < layout.size then call('HSET', state, 'repeats_cursor', to) else call('HDEL', state, 'repeats_cursor') end
  return to < layout.size
end
