#!lua flags=no-writes
-- Returns an id that is above every input entry so far, and not above any that is still to come.
local now = string.format('%d-0', now_ms())
if call('EXISTS', tweets) == 0 then return now end
local last = as_table(call('XINFO', 'STREAM', tweets))['last-generated-id']
return before(last, now) and now or successor(last)
