-- Appends a piece of a photo to a key that expires if the upload is abandoned.
--
-- Keys: the staging key
-- Arguments: the bytes; how long the key lasts, in ms
-- Result: 1
redis.call('APPEND', KEYS[1], ARGV[1])
return redis.call('PEXPIRE', KEYS[1], ARGV[2])
