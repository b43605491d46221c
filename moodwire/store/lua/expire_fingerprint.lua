#!lua flags=allow-oom
-- Dates a fingerprint (ARGV[2]) back to 1970, so that its post no longer counts as a repeat.
-- include repeats.lua
local layout = read_layout()
local number = bucket_of(ARGV[2], 1, layout.size, power_above(layout.size))
local records = call('HGET', repeats, number) or ''
local _, last = string.find(records, ARGV[2], 1, true)
if last and last % RECORD_BYTES == FINGERPRINT_BYTES then
  local stamp = struct.pack('<I4', 0)
  call('HSET', repeats, number, string.sub(records, 1, last) .. stamp .. string.sub(records, last + #stamp + 1))
end
