-- Acknowledges and deletes up to a few thousand entries, each given as `id` and `path`.
-- A script that fails is not rolled back, so call this after all else that concerns these entries.
return function(items)
  if #items == 0 then return end
  local ids, paths, unqueued = {}, {}, {}
  for i, item in ipairs(items) do ids[i], paths[i] = item.id, item.path or '' end
  for i, queued in ipairs(call('HMGET', K.queued, unpack(paths))) do
    if queued and queued:match('^%S+') == ids[i] then unqueued[#unqueued + 1] = paths[i] end
  end
  if #unqueued > 0 then call('HDEL', K.queued, unpack(unqueued)) end
  call('HDEL', K.entries, unpack(ids))
  call('XACK', K.stream, args.group, unpack(ids))
  call('XDEL', K.stream, unpack(ids))
end
