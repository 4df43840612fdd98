//! Small pieces of English that every message spells the same way.

/// `a`, `a and b`, `a, b and c`.
pub fn and_list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    list(items, "and")
}

/// `a`, `a or b`, `a, b or c`.
pub fn or_list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    list(items, "or")
}

/// `1 error`, `2 errors`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

fn list<T: ToString>(items: impl IntoIterator<Item = T>, conjunction: &str) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => {
            format!("{} {conjunction} {last}", rest.join(", "))
        }
        _ => items.concat(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_read_as_english() {
        assert_eq!(and_list([1]), "1");
        assert_eq!(or_list([1, 2]), "1 or 2");
        assert_eq!(and_list([1, 2, 3]), "1, 2 and 3");
    }
}
