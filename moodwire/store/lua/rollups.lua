#!lua flags=no-writes
-- Reads rollups. plan: width, since, until. Returns {the width's gap, then each bucket's start and counts}.
local reply = {tonumber(call('HGET', rollups, gap_field(plan.width))) or -1}
local lowest, highest = bucket_score(plan.width, plan.since), bucket_score(plan.width, plan['until'])
for _, field in ipairs(call('ZRANGE', buckets, lowest, highest, 'BYSCORE')) do
  reply[#reply + 1] = tonumber(string.match(field, '%d+$'))
  reply[#reply + 1] = call('HGET', rollups, field)
end
return reply
