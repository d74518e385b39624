local function contains(list, wanted)
    for _, item in ipairs(list) do
        if item == wanted then return true end
    end
    return false
end

return function(request)
    if request.user == 0 then return { verdict = "Deny", reason = "no such user", tags = {} } end
    if request.age and request.age < 18 then
        return { verdict = "Deny", reason = "too young", tags = { "minor" } }
    end
    if contains(request.tags, "trusted") then
        return { verdict = "Allow", reason = "a trusted user", tags = {} }
    end

    local risk, tags = 0, {}
    local place = geo(request.headers["x-forwarded-for"] or "")
    if not place then
        risk = risk + 20
        tags[#tags + 1] = "unknown place"
    elseif place.is_proxy or place.country ~= request.meta.country then
        risk = risk + 40
        tags[#tags + 1] = "far from home"
    end
    local payment = request.payment
    if payment.Card then
        if math.floor(payment.Card.bin / 1000) == 400 then risk = risk + 30 end
    elseif payment.Wallet then
        if payment.Wallet ~= "own" then risk = risk + 10 end
    end
    if request.meta.total > 500 then risk = risk + 30 end
    local verdict = risk >= 80 and "Deny" or risk >= 40 and "Review" or "Allow"
    return { verdict = verdict, reason = "risk " .. risk, tags = tags }
end
