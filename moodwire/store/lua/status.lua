-- See status.py. XINFO's `lag` is never used: it can be null, and on Redis 7.0 wrong.
local MOST_PACKS = 20000

local function pending_posts(group)
  if not group.oldest_pending then return 0 end
  local posts = group.pending
  for _, pack in ipairs(call('XRANGE', packs, group.oldest_pending, group['last-delivered-id'], 'COUNT', MOST_PACKS)) do
    posts = posts + #call('XPENDING', tweets, GROUP, pack[1], pack[1], 1) * (pack[2][2] - 1)
  end
  return posts
end

-- Later entries get ids from this one on, even after it has been trimmed.
local function last_input_ms()
  return math.min(id_ms(as_table(call('XINFO', 'STREAM', tweets))['last-generated-id']), 1e14)
end

-- Each group of a stream, with the age of the oldest entry that it has not acknowledged.
local function readers_of(key)
  local readers = {}
  for name, reader in pairs(groups_of(key)) do
    local behind = reader.oldest_pending
      or (call('XRANGE', key, '(' .. reader['last-delivered-id'], '+', 'COUNT', 1)[1] or {})[1]
    readers[#readers + 1] = name
    readers[#readers + 1] = behind and math.max(now_ms() - id_ms(behind), 1) or 0
  end
  return readers
end

local function read_status()
  check_types(KEYS)
  local group = groups_of(tweets)[GROUP] or
    {pending = 0, ['last-delivered-id'] = call('HGET', state, 'floor') or '0-0'}
  local next_unread = call('XRANGE', tweets, '(' .. group['last-delivered-id'], '+', 'COUNT', 1)[1]
  local unread = 0
  if next_unread then
    local added = entries_added()
    unread = math.min(math.max(added - counter('entries_done') - group.pending, 1), call('XLEN', tweets))
      + counter('extra') - extra_posts_through(group['last-delivered-id'])
  end
  local now, oldest = now_ms(), group.oldest_pending or (next_unread and next_unread[1])

  local measures = {
    'now', now, 'unread', unread, 'pending', pending_posts(group), 'dead', call('XLEN', dead),
    'backlog_ms', oldest and math.max(now - id_ms(oldest), 0) or 0,
    'last_input_ms', call('EXISTS', tweets) == 1 and last_input_ms() or 0,
    'tweets_held', held_bytes('tweets'), 'results_held', held_bytes('results'), 'dead_held', held_bytes('dead'),
  }
  return {measures, call('HGETALL', state), call('HGETALL', workers), call('HGET', registry, 'live'),
    readers_of(results), readers_of(deletions)}
end
