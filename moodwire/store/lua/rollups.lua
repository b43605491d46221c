#!lua flags=no-writes
-- Reads a page of rollups. plan: width; since and until (the first and last start wanted); count.
-- Returns {the time up to which buckets of this width may be incomplete, then each bucket's start and content}.
local reply = {tonumber(call('HGET', rollups, gap_field(plan.width))) or -1}
local lowest, highest = bucket_score(plan.width, plan.since), bucket_score(plan.width, plan['until'])
for _, field in ipairs(call('ZRANGE', buckets, lowest, highest, 'BYSCORE', 'LIMIT', 0, plan.count)) do
  reply[#reply + 1] = tonumber(string.match(field, '%d+$'))
  reply[#reply + 1] = call('HGET', rollups, field)
end
return reply
