#!lua
-- Moves a dead letter's original, whose names and values follow in ARGV, back to the input.
-- plan: id. Returns 0 if the letter is gone already, so that a repeat does nothing.
require_set_up()
if #call('XRANGE', dead, plan.id, plan.id) == 0 then return 0 end
call('XADD', tweets, '*', unpack(ARGV, 2))
return remove_letter(plan.id)
