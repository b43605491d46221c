-- The rollups, which rollups.py describes. A commit adds to them what plan.rollups has:
--   buckets: for each, {width, start, how many of that width are kept, counts, the ids of the models used}. The
--     counts are in fours: a topic or ALL, the label toward it, whether the posts are reposts, and how many there are.
--   with_topics: for each group of posts that has topics, four lists: their times, labels, whether each is a repost,
--     and their topics. It is JSON, which is read only if some topic has no place.
--   skipped: {width, time}, where older posts of this batch were left out at that width.
--   topics: how many posts each topic has in this batch.
--   places: how many topics are counted apart.
local ALL, OTHER, NOTES, REPOSTS = '', '(other)', '\n', '\t'
local EVER = 1e10
local HALF_LIFE_MS = 3600000 -- of a topic's activity
local REMEMBERED_TOPICS = 1000

-- `rollups` has a field for each time bucket, and `buckets` sorts those fields by width and then by start.
local function bucket_score(width, start) return string.format('%d', math.min(width, 90000) * 1e11 + start) end

local function gap_field(width) return string.format('gap:%d', width) end

-- Records that the buckets of this width that start at or before `time` may be missing or incomplete.
local function mark_incomplete(width, time)
  if time > (tonumber(call('HGET', rollups, gap_field(width))) or -1) then
    call('HSET', rollups, gap_field(width), time)
  end
end

local function drop_oldest_buckets(width, kept)
  local lowest, highest = bucket_score(width, 0), bucket_score(width, EVER)
  local excess = call('ZCOUNT', buckets, lowest, highest) - kept
  if excess <= 0 then return end
  for _, field in ipairs(call('ZRANGE', buckets, lowest, highest, 'BYSCORE', 'LIMIT', 0, excess)) do
    call('ZREM', buckets, field)
    call('HDEL', rollups, field)
    mark_incomplete(width, tonumber(string.match(field, '%d+$')))
  end
end

-- Ranks the topics by their recent posts. Returns the set of the busiest, and a list of those to forget.
-- A topic that holds a place counts double, so that two about as busy do not keep swapping.
local function rank_topics()
  if not next(plan.rollups.topics) then return {}, {} end
  local now, stored = now_ms(), call('HGET', rollups, 'activity')
  local activity = stored and cmsgpack.unpack(stored) or {at = now, posts = {}, busiest = {}}
  local posts, fading = activity.posts, 0.5 ^ (math.max(now - activity.at, 0) / HALF_LIFE_MS)
  for topic in pairs(posts) do posts[topic] = posts[topic] * fading end
  for topic, added in pairs(plan.rollups.topics) do posts[topic] = (posts[topic] or 0) + added end

  local ranked, weight = {}, {}
  for topic, recent in pairs(posts) do
    ranked[#ranked + 1] = topic
    weight[topic] = activity.busiest[topic] and 2 * recent or recent
  end
  table.sort(ranked, function(a, b) return weight[a] > weight[b] end)
  local busiest, forgotten = {}, {}
  for rank, topic in ipairs(ranked) do
    if rank <= plan.rollups.places then
      busiest[topic] = true
    elseif rank > REMEMBERED_TOPICS then
      forgotten[#forgotten + 1], posts[topic] = topic, nil
    end
  end
  call('HSET', rollups, 'activity', cmsgpack.pack({at = now, posts = posts, busiest = busiest}))
  return busiest, forgotten
end

local function add_to(bucket, topic, label, are_reposts, posts)
  local counts = bucket[topic] or {}
  counts[label] = (counts[label] or 0) + posts
  if are_reposts then counts[REPOSTS .. label] = (counts[REPOSTS .. label] or 0) + posts end
  bucket[topic] = counts
end

local posts_by_width = {}

-- The batch's posts with topics that belong in one bucket.
local function posts_with_topics(width, start)
  if not posts_by_width[width] then
    local by_start = {}
    for _, group in ipairs(cjson.decode(plan.rollups.with_topics)) do
      local times, labels, reposts, topics = unpack(group)
      for row, time in ipairs(times) do
        local own_start = time - time % width
        by_start[own_start] = by_start[own_start] or {}
        table.insert(by_start[own_start], {labels[row], reposts[row], topics[row]})
      end
    end
    posts_by_width[width] = by_start
  end
  return posts_by_width[width][start] or {}
end

-- A post counts once under all posts, once under each of its topics that has a place, and once under `(other)` if
-- any of them has none.
local function add_counts(bucket, width, start, counts, has_place)
  local placeless = {}
  for at = 1, #counts, 4 do
    local topic = counts[at]
    if topic == ALL or (topic ~= OTHER and has_place(topic)) then
      add_to(bucket, topic, counts[at + 1], counts[at + 2], counts[at + 3])
    else
      placeless[topic] = true
    end
  end
  for _, post in ipairs(next(placeless) and posts_with_topics(width, start) or {}) do
    local label, is_repost, topics = unpack(post)
    local has_other = false
    for _, topic in ipairs(topics) do has_other = has_other or placeless[topic] end
    if has_other then add_to(bucket, OTHER, label, is_repost, 1) end
  end
end

-- A time bucket gives its places to the first topics that come, and has as many again for the busiest ones.
local function places_in(bucket, busiest)
  local taken, places = 0, plan.rollups.places
  for topic in pairs(bucket) do
    if topic ~= ALL and topic ~= OTHER and topic ~= NOTES then taken = taken + 1 end
  end
  return function(topic)
    if bucket[topic] then return true end
    if taken >= (busiest[topic] and 2 * places or places) then return false end
    taken = taken + 1
    return true
  end
end

-- A bucket notes where in the results stream its posts lie, and which models labelled them.
local function add_notes(bucket, first_ms, last_ms, models)
  local notes = bucket[NOTES] or {first = bucket[ALL] and 0 or first_ms, models = {}}
  notes.last = last_ms
  for _, model in ipairs(models) do notes.models[model] = true end
  bucket[NOTES] = notes
end

-- The batch's results have stream ids from `first_ms` to `last_ms`.
local function roll_up(first_ms, last_ms)
  local busiest, forgotten = rank_topics()
  for _, added in ipairs(plan.rollups.buckets) do
    local width, start, kept, counts, models = unpack(added)
    local field = string.format('%d:%d', width, start)
    local stored = call('HGET', rollups, field)
    local bucket = stored and cmsgpack.unpack(stored) or {}
    add_notes(bucket, first_ms, last_ms, models)
    if width == EVER then
      add_counts(bucket, width, start, counts, function(topic) return busiest[topic] end)
      for _, topic in ipairs(forgotten) do bucket[topic] = nil end
    else
      add_counts(bucket, width, start, counts, places_in(bucket, busiest))
    end
    call('HSET', rollups, field, cmsgpack.pack(bucket))
    if not stored then
      call('ZADD', buckets, bucket_score(width, start), field)
      drop_oldest_buckets(width, kept)
    end
  end
  for _, skipped in ipairs(plan.rollups.skipped) do mark_incomplete(unpack(skipped)) end
end

local function take_from(bucket, topic, label, is_repost)
  local counts = bucket[topic] or {}
  for _, name in ipairs({label, is_repost and REPOSTS .. label or nil}) do
    counts[name] = (counts[name] or 0) > 1 and counts[name] - 1 or nil
  end
  if topic ~= ALL and not next(counts) then bucket[topic] = nil end
end

-- `uncounted` has the key of each result that has been taken out, for as long as its entry may be retained.
local function uncount()
  require_set_up(rollups, uncounted)
  local changed = {}
  for _, result in ipairs(plan.results) do
    local key, result_ms, seconds, label, is_repost, topics = unpack(result)
    for _, width in ipairs(call('ZADD', uncounted, 'NX', result_ms, key) == 1 and plan.widths or {}) do
      local field = string.format('%d:%d', width, seconds - seconds % width)
      local stored = not changed[field] and call('HGET', rollups, field)
      changed[field] = stored and cmsgpack.unpack(stored) or changed[field]
      local bucket, has_other = changed[field] or {}, false
      take_from(bucket, ALL, label, is_repost)
      for topic, own_label in pairs(topics) do
        if topic ~= OTHER and bucket[topic] then take_from(bucket, topic, own_label, is_repost) else has_other = true end
      end
      if has_other then take_from(bucket, OTHER, label, is_repost) end
    end
  end
  for field, bucket in pairs(changed) do call('HSET', rollups, field, cmsgpack.pack(bucket)) end
  local trimmed = call('ZCOUNT', uncounted, 1, '(' .. string.match(call('HGET', state, 'results_trimmed_to') or '0', '%d+'))
  if trimmed > 0 then call('ZREMRANGEBYRANK', uncounted, 1, trimmed) end
end

local function read_buckets()
  local page = {}
  local lowest, highest = bucket_score(plan.width, plan.first), bucket_score(plan.width, plan.last)
  for i, field in ipairs(call('ZRANGE', buckets, lowest, highest, 'BYSCORE', 'LIMIT', 0, plan.count)) do
    page[i] = {tonumber(string.match(field, '%d+$')), call('HGET', rollups, field)}
  end
  return {tonumber(call('HGET', rollups, gap_field(plan.width))) or -1, page}
end
