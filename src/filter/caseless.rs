//! Comparing text in any letter case, without copying it.

use std::cmp::Ordering;

fn lowered(text: &str) -> impl Iterator<Item = char> + '_ {
    text.chars().flat_map(char::to_lowercase)
}

// No letter of another script is a case of an ASCII one, bar the Kelvin sign and a dotted capital I. So where one
// side is ASCII, bytes can be compared whatever the other is.

pub fn equals_ignoring_case(left: &str, right: &str) -> bool {
    if right.is_ascii() { left.eq_ignore_ascii_case(right) } else { lowered(left).eq(lowered(right)) }
}

pub fn contains_ignoring_case(text: &str, part: &str) -> bool {
    if part.is_ascii() {
        let Some(first) = part.bytes().next() else { return true };
        let mut starts = memchr::memchr2_iter(first.to_ascii_lowercase(), first.to_ascii_uppercase(), text.as_bytes());
        return starts.any(|at| {
            text.as_bytes()[at..].get(..part.len()).is_some_and(|it| it.eq_ignore_ascii_case(part.as_bytes()))
        });
    }
    lowered(text).collect::<String>().contains(&lowered(part).collect::<String>())
}

pub fn compare_ignoring_case(left: &str, right: &str) -> Ordering {
    lowered(left).cmp(lowered(right))
}
