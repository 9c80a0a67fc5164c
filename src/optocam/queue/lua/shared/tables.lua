local tables = {}

-- Turns Redis's flat list of names and values into a table.
function tables.fromFlat(flat)
  local result = {}
  for i = 1, #flat, 2 do result[flat[i]] = flat[i + 1] end
  return result
end

function tables.setOf(items)
  local set = {}
  for _, item in ipairs(items) do set[item] = true end
  return set
end

return tables
