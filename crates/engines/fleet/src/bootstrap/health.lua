-- Healthy only once Crossplane has dealt with the current generation, so that sync waves wait.
if obj.kind == "ProviderConfig" then
  return { status = "Healthy", message = "A ProviderConfig has no conditions" }
end

local status = obj.status or {}
local conditions = {}
for _, condition in ipairs(status.conditions or {}) do
  conditions[condition.type] = condition
end

-- Providers write some conditions with no generation. Those are as old as Synced.
local generation = (obj.metadata or {}).generation
local synced = (conditions.Synced or {}).observedGeneration or status.observedGeneration
local function is(name, value)
  local condition = conditions[name]
  return condition ~= nil and condition.status == value
    and (condition.observedGeneration or synced or generation) == generation
end

for _, name in ipairs({ "LastAsyncOperation", "Synced" }) do
  if is(name, "False") then
    local cause = conditions[name].message or conditions[name].reason or (name .. " is false")
    return { status = "Degraded", message = cause }
  end
end
if is("Synced", "True") and is("Ready", "True") then
  return { status = "Healthy", message = "Ready and synced" }
end
local waiting = is("Ready", "False") and (conditions.Ready.message or conditions.Ready.reason)
return { status = "Progressing", message = waiting or "Waiting for the provider" }
