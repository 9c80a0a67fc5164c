-- After Redis has lost its data, a camera that may use the list can take the plain stream before its owner is back.
return function()
  if not args.isPlain then return true end
  local owner = call('HGET', K.owner, 'id')
  return owner == args.id or (not owner and call('HEXISTS', K.meta, 'epoch') == 0)
end
