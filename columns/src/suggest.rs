//! What a mistyped name may have meant.

/// The candidate that `name` is most likely a slip for.
pub fn near_miss<'a>(name: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    /// Comparing takes quadratic time.
    const LONGEST: usize = 100;
    let (allowed, name) = ((name.chars().count() + 1) / 4, name.to_lowercase());
    let comparable = candidates.filter(|other| other.len().max(name.len()) <= LONGEST);
    let distances = comparable.map(|it| (strsim::osa_distance(&name, &it.to_lowercase()), it));
    distances.min().filter(|&(distance, _)| distance <= allowed).map(|(_, nearest)| nearest)
}

/// The end of a message about an unknown `name`. It is empty if no candidate is near.
pub fn suggestion<'a>(name: &str, candidates: impl Iterator<Item = &'a str>) -> String {
    let nearest = near_miss(name, candidates);
    nearest.map(|it| format!("; did you mean `{}`?", it.escape_debug())).unwrap_or_default()
}
