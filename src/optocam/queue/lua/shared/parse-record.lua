-- Also the latest time that JavaScript's Date can hold.
local LARGEST = 8.64e15

local function checked(value, shape)
  if type(shape) == 'string' then
    if type(value) ~= shape or (shape == 'number' and not (value >= 0 and value <= LARGEST)) then return nil end
    return value
  end
  if type(value) ~= 'table' then return nil end
  local record = {}
  for name, fieldShape in pairs(shape.required or {}) do
    record[name] = checked(value[name], fieldShape)
    if record[name] == nil then return nil end
  end
  for name, fieldShape in pairs(shape.optional or {}) do record[name] = checked(value[name], fieldShape) end
  return record
end

-- Reads a JSON record that another program may have overwritten. A shape is the name of a Lua type, or
-- {required, optional}, each with the shapes of some fields. Fields that do not fit are left out, and the result is
-- nil if one of those is required.
return function(json, shape)
  if not json then return nil end
  local isJson, value = pcall(cjson.decode, json)
  return isJson and checked(value, shape) or nil
end
