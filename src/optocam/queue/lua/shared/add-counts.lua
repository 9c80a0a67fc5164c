-- Adds to the counters that outlive each run.
return function(counts)
  for name, amount in pairs(counts) do call('HINCRBYFLOAT', K.stats, name, amount) end
end
