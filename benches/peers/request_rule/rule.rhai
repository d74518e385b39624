fn decide(request) {
    if request.user == 0 { return #{ verdict: "Deny", reason: "no such user", tags: [] }; }
    if request.age != () && request.age < 18 {
        return #{ verdict: "Deny", reason: "too young", tags: ["minor"] };
    }
    if "trusted" in request.tags { return #{ verdict: "Allow", reason: "a trusted user", tags: [] }; }

    let risk = 0;
    let tags = [];
    let place = geo(request.headers["x-forwarded-for"] ?? "");
    if place == () {
        risk += 20;
        tags.push("unknown place");
    } else if place.is_proxy || place.country != request.meta.country {
        risk += 40;
        tags.push("far from home");
    }
    if request.payment != "Cash" {
        if "Card" in request.payment {
            if request.payment.Card.bin / 1000 == 400 { risk += 30; }
        } else if request.payment.Wallet != "own" {
            risk += 10;
        }
    }
    if request.meta.total > 500 { risk += 30; }
    let verdict = if risk >= 80 { "Deny" } else if risk >= 40 { "Review" } else { "Allow" };
    #{ verdict: verdict, reason: `risk ${risk}`, tags: tags }
}
