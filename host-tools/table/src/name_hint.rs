//! What a column's name says about its values.

/// Things that rows are about, and that new rows may have a new one of.
const SUBJECTS: [&str; 10] =
    ["account", "client", "customer", "device", "machine", "participant", "patient", "person", "subject", "user"];
const ID_WORDS: [&str; 7] = ["id", "uid", "uuid", "guid", "identifier", "serial", "key"];
const ID_NAMES: [&str; 7] = ["index", "row", "row num", "rownames", "subject", "patient", "participant"];
const KIND_WORDS: [&str; 8] = ["class", "category", "type", "kind", "status", "level", "mode", "label"];
const CLOCK_WORDS: [&str; 8] = ["timestamp", "ts", "date", "datetime", "uptime", "millis", "micros", "ticks"];
/// These name a clock by themselves or with a unit, and beside any other word perhaps a duration.
const TIME_WORDS: [&str; 4] = ["time", "t", "elapsed", "seconds"];
const UNIT_WORDS: [&str; 14] =
    ["in", "ns", "us", "µs", "ms", "s", "sec", "secs", "min", "minutes", "h", "hours", "days", "stamp"];

/// What a column's name says about its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NameHint {
    /// They identify something: `patient_id`, `OrderNo`, `subject`.
    Id,
    /// They identify a kind of thing: `class_id`.
    KindId,
    /// They name what the rows are about, and may be an input all the same: `machine`.
    Subject,
    /// They tell the time: `uptime`, `Time (s)`.
    Clock,
    /// They tell the time, or how long something took: `event_time`, `curing_time`.
    Time,
}

impl NameHint {
    /// What `name` says, if anything.
    pub fn of(name: &str) -> Option<Self> {
        let mut spaced = String::new();
        for (before, letter) in std::iter::once(' ').chain(name.chars()).zip(name.chars()) {
            if before.is_lowercase() && letter.is_uppercase() {
                spaced.push(' ');
            }
            spaced.push(if letter.is_alphanumeric() { letter.to_ascii_lowercase() } else { ' ' });
        }
        let words: Vec<&str> = spaced.split_whitespace().collect();
        let is_numbered = |thing: &str| SUBJECTS.contains(&thing) || ["order", "row", "serial"].contains(&thing);
        let says_id = match words[..] {
            // A current: `Id_mA`, `Id (A)`.
            ["id", "a"] | ["id", "m" | "u" | "n", "a"] | ["id", "ma" | "ua"] => false,
            ["id", ..] | ["unnamed", "0", ..] | ["index", "level", _] => true,
            [.., last] if ID_WORDS.contains(&last) => true,
            [thing, "number" | "no" | "nr"] if is_numbered(thing) => true,
            [only] if only.strip_suffix("id").is_some_and(is_numbered) => true,
            _ => ID_NAMES.contains(&words.join(" ").as_str()),
        };
        let has = |list: &[&str]| words.iter().any(|word| list.contains(word));
        let is_bare = words.iter().all(|word| TIME_WORDS.contains(word) || UNIT_WORDS.contains(word));
        match words.last() {
            _ if says_id => Some(if has(&KIND_WORDS) { Self::KindId } else { Self::Id }),
            _ if has(&CLOCK_WORDS) => Some(Self::Clock),
            _ if has(&TIME_WORDS) => Some(if is_bare { Self::Clock } else { Self::Time }),
            Some(last) if SUBJECTS.contains(last) => Some(Self::Subject),
            _ => None,
        }
    }
}
