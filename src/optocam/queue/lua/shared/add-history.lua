local HISTORY_RECORDS = 5000

-- Adds a record to the history that `optocam trace` reads.
return function(imageId, record)
  record.at = now
  call('XADD', K.history, 'MAXLEN', '~', HISTORY_RECORDS, '*', imageId or '', cjson.encode(record))
end
