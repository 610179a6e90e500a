-- One shard of a gallery's search: a vector set for each kind of key, and a hash that says how far they go.
-- They share a slot and change in one step, so a failover that loses writes takes the hash back with them.
--
-- KEYS[1] is the hash: layout, cursor, revision, mark, and the size of each set under the field "=" .. kind.
-- The other KEYS are the sets. While a slot moves, only keys that are declared are sure to be on this node.
-- ARGV is the action, the layout that the caller expects, then the action's own arguments.
-- The reply is the hash, then what a search found. It is the hash alone if one of its sets was not declared.

local state, action, layout = KEYS[1], ARGV[1], ARGV[2]
local SCAN_UP_TO = 500 -- a set this small is scanned exactly, which is no slower than its graph

local held, sizes = {}, {}
local fields = redis.call('HGETALL', state)
for at = 1, #fields, 2 do
  held[fields[at]] = fields[at + 1]
  if fields[at]:sub(1, 1) == '=' then sizes[fields[at]:sub(2)] = tonumber(fields[at + 1]) end
end

local function set(kind) return state .. ':' .. kind end

local declared = {}
for _, key in ipairs(KEYS) do declared[key] = true end
for kind in pairs(sizes) do
  if not declared[set(kind)] then return { fields } end
end

local function keep(expiry)
  redis.call('EXPIRE', state, expiry)
  for kind in pairs(sizes) do redis.call('EXPIRE', set(kind), expiry) end
end

local function erase()
  for kind in pairs(sizes) do redis.call('UNLINK', set(kind)) end
  redis.call('UNLINK', state)
  held, sizes = {}, {}
end

-- Arguments: the expiry, the cursor that the changes follow, the new cursor, revision and mark, how many
-- subjects to remove and their numbers; then the kind, name and vector of each element to add.
local function write()
  local removals = tonumber(ARGV[8])
  if (held.cursor or '0') ~= ARGV[4] then return end -- another replica was first
  for at = 9, 8 + removals do
    for kind in pairs(sizes) do
      local place = 0
      while redis.call('VREM', set(kind), ARGV[at] .. ':' .. place) == 1 do place = place + 1 end
    end
  end
  for at = 9 + removals, #ARGV, 3 do
    local kind = ARGV[at]
    if not sizes[kind] then
      redis.call('UNLINK', set(kind)) -- it may have outlived an evicted hash
      sizes[kind] = 0
    end
    redis.call('VADD', set(kind), 'FP32', ARGV[at + 2], ARGV[at + 1])
  end
  local revision = math.max(tonumber(ARGV[6]), tonumber(held.revision or 0))
  redis.call('HSET', state, 'layout', layout, 'cursor', ARGV[5], 'revision', string.format('%d', revision), 'mark', ARGV[7])
  for kind in pairs(sizes) do
    local size = redis.call('VCARD', set(kind))
    if size > 0 then redis.call('HSET', state, '=' .. kind, size) else redis.call('HDEL', state, '=' .. kind) end
  end
  keep(ARGV[3])
end

-- Arguments: the probe, how many elements to list, the effort, then the kinds to search.
local function search()
  local found, depth = {}, tonumber(ARGV[4])
  for at = 6, #ARGV do
    local size = sizes[ARGV[at]]
    if size then
      local how = size <= math.max(depth, SCAN_UP_TO) and { 'TRUTH' } or { 'EF', ARGV[5] }
      found[#found + 1] = redis.call('VSIM', set(ARGV[at]), 'FP32', ARGV[3], 'WITHSCORES', 'COUNT', depth, unpack(how))
    end
  end
  return found
end

for kind, size in pairs(sizes) do
  if redis.call('VCARD', set(kind)) ~= size then -- a set was evicted or changed by hand
    erase()
    break
  end
end

local found = {}
if action == 'erase' then
  erase()
elseif (held.layout or layout) == layout then
  if action == 'write' then write() elseif action == 'keep' then keep(ARGV[3]) else found = search() end
end
return { redis.call('HGETALL', state), found }
