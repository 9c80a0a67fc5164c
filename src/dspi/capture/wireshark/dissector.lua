-- luacheck: read globals COMMANDS STATUSES EVENTS Proto ProtoField ProtoExpert Field DissectorTable
-- luacheck: read globals base expert wtap
-- The tables above come from dspi's own: COMMANDS by frame type and code, STATUSES and EVENTS by number.

local SYNC, SET, GET, NOTIFY = 0xa5, 0x01, 0x02, 0x40
local TYPES = {
  [SET] = "SET request", [GET] = "GET request", [0x81] = "SET reply", [0x82] = "GET reply", [NOTIFY] = "Notification",
}

local dspi = Proto("dspi", "DSPi control protocol")
local fields = {
  type = ProtoField.uint8("dspi.type", "Type", base.HEX, TYPES),
  command = ProtoField.string("dspi.command", "Command"),
  code = ProtoField.uint16("dspi.code", "Code", base.HEX),
  value = ProtoField.uint16("dspi.value", "wValue", base.DEC_HEX),
  length = ProtoField.uint16("dspi.length", "Length"),
  status = ProtoField.uint8("dspi.status", "Status", base.HEX, STATUSES),
  event = ProtoField.uint8("dspi.event", "Event", base.HEX, EVENTS),
  payload = ProtoField.bytes("dspi.payload", "Payload"),
  crc = ProtoField.uint16("dspi.crc", "CRC", base.HEX),
  arguments = ProtoField.string("dspi.arguments", "Arguments"),
  request_id = ProtoField.string("dspi.request_id", "Correlation ID"),
  finding = ProtoField.string("dspi.finding", "Finding"),
}
dspi.fields = fields
local fault = ProtoExpert.new("dspi.fault", "Fault", expert.group.PROTOCOL, expert.severity.WARN)
dspi.experts = { fault }
local frame_comment = Field.new("frame.comment")

-- dspi has checked each CRC, paired the frames and read their payloads. The results are in the packet's comments.
local function read_comments()
  local comments = {}
  for _, comment in ipairs({ frame_comment() }) do
    local key, value = tostring(comment.value):match("^([%w_]+): (.*)")
    if key then comments[key] = value end
  end
  return comments
end

local function is_whole(tvb)
  if tvb:len() < 7 or tvb(0, 1):uint() ~= SYNC then return false end
  local type = tvb(1, 1):uint()
  if type == GET then return tvb:len() == 11 end
  if type == SET then return tvb:len() >= 11 and tvb:len() == 11 + tvb(7, 2):le_uint() end
  return TYPES[type] ~= nil and tvb:len() == 7 + tvb(3, 2):le_uint()
end

local function add_request(tvb, tree, type)
  local code = tvb(6, 1):uint() * 256 + tvb(2, 1):uint()
  local name = COMMANDS[type][code] or string.format(type == SET and "SET_%02X" or "GET_%02X", code)
  tree:add(fields.command, tvb(2, 1), name)
  tree:add(fields.code, tvb(2, 1), code)
  tree:add_le(fields.value, tvb(3, 2))
  tree:add_le(fields.length, tvb(7, 2))
  return name
end

local function add_reply(tvb, tree, comments)
  local status = tvb(2, 1):uint()
  local command = comments.answers
  if command then tree:add(fields.command, command):set_generated() end
  tree:add(fields.status, tvb(2, 1))
  tree:add_le(fields.length, tvb(3, 2))
  return (command or "reply") .. " " .. (STATUSES[status] or string.format("STATUS_%02x", status))
end

local function add_notification(tvb, tree)
  tree:add_le(fields.length, tvb(3, 2))
  if tvb:len() < 11 then return "notification" end
  tree:add(fields.event, tvb(6, 1))
  return "notification " .. (EVENTS[tvb(6, 1):uint()] or "")
end

local function add_frame(tvb, tree, pinfo, comments)
  local type = tvb(1, 1):uint()
  local is_request = type == GET or type == SET
  pinfo.cols.src = is_request and "host" or "dspi"
  pinfo.cols.dst = is_request and "dspi" or "host"
  tree:add(fields.type, tvb(1, 1))
  local summary = is_request and add_request(tvb, tree, type)
    or type == NOTIFY and add_notification(tvb, tree)
    or add_reply(tvb, tree, comments)
  local header = is_request and 9 or 5
  if tvb:len() > header + 2 then tree:add(fields.payload, tvb(header, tvb:len() - header - 2)) end
  tree:add_le(fields.crc, tvb(tvb:len() - 2, 2))
  return summary
end

function dspi.dissector(tvb, pinfo, root)
  local tree = root:add(dspi, tvb())
  local comments = read_comments()
  local words = {}
  if is_whole(tvb) then words[1] = add_frame(tvb, tree, pinfo, comments)
  elseif tvb:len() > 0 then words[1] = tvb:len() .. " bytes, not a frame"
  elseif comments.gap then words[1] = "Traffic may be missing here" end
  for _, key in ipairs({ "arguments", "request_id" }) do
    if comments[key] then tree:add(fields[key], comments[key]):set_generated() end
  end
  words[#words + 1] = comments.arguments
  if comments.finding then
    tree:add(fields.finding, comments.finding:match("^%S*")):set_generated()
    tree:add_proto_expert_info(fault, comments.finding)
    words[#words + 1] = "! " .. comments.finding
  end
  pinfo.cols.protocol = "DSPi"
  pinfo.cols.info = table.concat(words, " ")
  return tvb:len()
end

DissectorTable.get("wtap_encap"):add(wtap.USER0, dspi)
