//! Name patterns, in which `*` matches any run of characters.

use std::collections::HashMap;

use crate::error::{Error, ErrorKind, Result};

/// Which of `names` some pattern matches. `what` says what they are names of. If `strict`,
/// a pattern that matches nothing is an error instead of a warning.
pub(crate) fn match_patterns(
    patterns: &[String],
    names: &[String],
    what: &str,
    strict: bool,
    warnings: &mut Vec<String>,
) -> Result<Vec<bool>> {
    // Lists can be as long as the module, so plain names are looked up and not tried in turn.
    let mut used = vec![false; patterns.len()];
    let (mut plain, mut wild) = (HashMap::new(), Vec::new());
    for (index, pattern) in patterns.iter().enumerate() {
        if pattern.contains('*') {
            wild.push(index);
        } else {
            // A repeated pattern is judged where it first stands.
            used[index] = *plain.entry(pattern.as_str()).or_insert(index) != index;
        }
    }
    let mut selected = vec![false; names.len()];
    for (name, selected) in names.iter().zip(&mut selected) {
        let hits = wild.iter().filter(|&&index| matches(&patterns[index], name));
        for &index in hits.chain(plain.get(name.as_str())) {
            (used[index], *selected) = (true, true);
        }
    }
    for (pattern, _) in patterns.iter().zip(used).filter(|(_, used)| !used) {
        let message = format!("no {what} matches `{pattern}`");
        if strict {
            let help = suggest_name(pattern, names, what);
            return Err(Error::new(ErrorKind::NoMatch, message).with_help(help));
        }
        warnings.push(message);
    }
    Ok(selected)
}

/// Returns the help text for a `pattern` that matches none of `names`.
pub(crate) fn suggest_name(pattern: &str, names: &[String], what: &str) -> String {
    match find_nearest(pattern, names) {
        Some(name) => format!("the nearest {what} is `{name}`"),
        None => format!("the module has no {what}"),
    }
}

fn matches(pattern: &str, name: &str) -> bool {
    let mut parts = pattern.split('*');
    let (first, last) = (parts.next().unwrap_or_default(), parts.next_back().unwrap_or_default());
    let middle = name.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    middle
        .and_then(|rest| parts.try_fold(rest, |rest, part| Some(rest.split_once(part)?.1)))
        .is_some()
}

fn find_nearest<'a>(pattern: &str, names: &'a [String]) -> Option<&'a String> {
    // The distance is quadratic in the length, and the start of a name is enough to tell.
    let start = |text: &str| text.chars().take(100).collect::<String>();
    let pattern = start(pattern);
    let distance = |name: &str| strsim::levenshtein(&pattern, &start(name));
    // People often leave the module out.
    let field = |name: &'a str| name.split_once('.').map_or(name, |(_, field)| field);
    names.iter().min_by_key(|name| distance(name).min(distance(field(name))))
}
