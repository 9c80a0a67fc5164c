-- Runs commands on a scratch key, to find one that Redis refuses. No other client ever sees the key.
--
-- Keys: stream scratch
-- Arguments:
--   groups  lists of commands, in which '$' stands for the key. It is deleted after each list.
-- Result: {name, error} for the first command that is refused, or false
call('DEL', K.scratch)
for _, commands in ipairs(args.groups) do
  for _, words in ipairs(commands) do
    for i, word in ipairs(words) do words[i] = word == '$' and K.scratch or word end
    local reply = redis.pcall(unpack(words))
    if type(reply) == 'table' and reply.err then
      call('DEL', K.scratch)
      return {name = words[1], error = reply.err}
    end
  end
  call('DEL', K.scratch)
end
-- Fails if another program keeps something else under the stream's name.
call('XLEN', K.stream)
