//! Comparing text in any letter case, without copying it.

use std::cmp::Ordering;

fn lowered(text: &str) -> impl Iterator<Item = char> + '_ {
    text.chars().flat_map(char::to_lowercase)
}

pub fn equals_ignoring_case(left: &str, right: &str) -> bool {
    if left.is_ascii() && right.is_ascii() {
        left.eq_ignore_ascii_case(right)
    } else {
        lowered(left).eq(lowered(right))
    }
}

pub fn contains_ignoring_case(text: &str, part: &str) -> bool {
    if text.is_ascii() && part.is_ascii() {
        return part.is_empty()
            || text.as_bytes().windows(part.len()).any(|it| it.eq_ignore_ascii_case(part.as_bytes()));
    }
    lowered(text).collect::<String>().contains(&lowered(part).collect::<String>())
}

pub fn compare_ignoring_case(left: &str, right: &str) -> Ordering {
    lowered(left).cmp(lowered(right))
}
