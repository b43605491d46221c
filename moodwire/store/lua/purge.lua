#!lua flags=allow-oom
-- Deletes dead letters, on a full Redis too. plan: ids. Returns how many there were.
local removed = 0
for _, id in ipairs(plan.ids) do removed = removed + remove_letter(id) end
return removed
