-- Gives one page of a hash of JSON values, each with its field as `id`. Those for which `parse` gives nil are left out.
return function(key, cursor, parse)
  local page, items = call('HSCAN', key, cursor or '0', 'COUNT', 500), {}
  for i = 1, #page[2], 2 do
    local item = parse(page[2][i + 1])
    if item then item.id, items[#items + 1] = page[2][i], item end
  end
  return {items = items, next = page[1] ~= '0' and page[1] or nil}
end
