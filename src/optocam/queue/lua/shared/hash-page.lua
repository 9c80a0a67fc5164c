-- Gives one page of a hash of JSON values, each with its field as `id`.
return function(key, cursor)
  local page, items = call('HSCAN', key, cursor or '0', 'COUNT', 500), {}
  for i = 1, #page[2], 2 do
    local item = decode(page[2][i + 1])
    item.id = page[2][i]
    items[#items + 1] = item
  end
  return {items = items, next = page[1] ~= '0' and page[1] or nil}
end
