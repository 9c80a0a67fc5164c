-- Read-only. Gives Redis's clock and INFO. The key only makes a cluster answer from the stream's own node.
--
-- Keys: stream
-- Arguments: none
-- Result: {now, text}. The text is empty if this user may not run INFO.
local text = K.stream and redis.pcall('INFO')
return {now = now, text = type(text) == 'string' and text or ''}
