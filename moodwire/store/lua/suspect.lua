#!lua flags=allow-oom
-- Notes which posts of a suspect entry a worker is about to try. A note that outlives its worker is a strike.
-- plan: entry; worker; note (absent: withdraw it); forget (the entry is finished). Returns all notes, as JSON.
if plan.forget then return call('HDEL', suspects, plan.entry) end
local notes = cjson.decode(call('HGET', suspects, plan.entry) or '{}')
notes[plan.worker] = plan.note
call('HSET', suspects, plan.entry, cjson.encode(notes))
return cjson.encode(notes)
