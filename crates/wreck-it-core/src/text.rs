//! Small operations on text that several crates share.

use std::borrow::Cow;

use crate::Digest;

/// Lower-case letters and digits only, so that `dependsOn` and `depends-on` meet `depends_on`.
pub fn fold(word: &str) -> String {
    word.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The candidate that `word` is most likely a misspelling of.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    candidates.into_iter().min_by_key(|candidate| {
        let candidate = candidate.to_lowercase();
        let distance = strsim::osa_distance(&word, &candidate);
        // After a slip of one key, the likeliest mistake is to have typed only the start.
        (distance > 1, !candidate.starts_with(&word), distance)
    })
}

/// Whether one of two words could be a mistake for the other.
pub fn is_alike(one: &str, other: &str) -> bool {
    one.contains(other)
        || other.contains(one)
        || strsim::normalized_damerau_levenshtein(one, other) >= 0.5
}

/// A name that is safe as one component of a path or a ref. Different texts get different names.
pub fn slug(text: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    if text.len() <= 64 && text.chars().all(plain) && !text.starts_with('-') {
        return text.to_owned();
    }
    let readable: String = text.chars().take(40).map(|c| if plain(c) { c } else { '_' }).collect();
    format!("{}-{}", readable.replace('-', "_"), Digest::of(text))
}

/// The first line that has any text, cut at a word to at most `max_chars`.
pub fn headline(text: &str, max_chars: usize) -> String {
    let line = text.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or_default();
    if line.chars().nth(max_chars).is_none() {
        return line.to_owned();
    }
    let cut: String = line.chars().take(max_chars - 1).collect();
    let words = cut.rsplit_once(' ').map(|(words, _)| words).filter(|w| w.len() > cut.len() / 2);
    format!("{}…", words.unwrap_or(&cut).trim_end_matches([' ', ',', ';', ':']))
}

/// About `max_bytes` of `text`: a third from its start and the rest from its end, where test
/// runners put their verdict.
pub fn excerpt(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return text.into();
    }
    let head = text.floor_char_boundary(max_bytes / 3);
    let tail = text.ceil_char_boundary(text.len() - (max_bytes - max_bytes / 3));
    format!("{}{}{}", &text[..head], gap((tail - head) as u64), &text[tail..]).into()
}

/// The line that stands where output was left out.
pub fn gap(bytes: u64) -> String {
    format!("\n[… {bytes} bytes left out …]\n")
}

/// `text` as a Markdown code block that nothing inside it can close.
pub fn fenced(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.trim_end())
}

/// "1 task", "2 tasks".
pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

/// "a, b, c and 4 more".
pub fn list<T: ToString>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(most).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// The line of `text`, counted from 1, that holds the byte at `offset`.
pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slugs_are_single_safe_components_and_stay_apart() {
        assert_eq!(slug("auth-impl_2"), "auth-impl_2");
        let long = "x".repeat(200);
        let awkward = ["../x", "a b", "a/b", "a_b", ".", "..", "-rf", "x.lock", "修", "理", &long];
        let slugs: std::collections::HashSet<_> = awkward.iter().map(|id| slug(id)).collect();
        assert_eq!(slugs.len(), awkward.len());
        for slug in slugs {
            assert!(slug.len() <= 64 && !slug.starts_with('-'), "{slug}");
            assert!(slug.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)), "{slug}");
        }
    }

    #[test]
    fn digests_never_change() {
        assert_eq!(Digest::of("").to_string(), "2d06800538d3");
    }

    #[test]
    fn headlines_cut_at_words_and_characters() {
        assert_eq!(headline("\n Fix it \nmore", 20), "Fix it");
        assert_eq!(headline("Add a login page, with tests", 20), "Add a login page…");
        assert_eq!(headline("修理修理修理", 4), "修理修…");
    }

    #[test]
    fn excerpts_keep_both_ends() {
        assert_eq!(excerpt("ééééééééé", 9), "é\n[… 10 bytes left out …]\nééé");
    }

    #[test]
    fn fences_outgrow_their_content() {
        assert_eq!(fenced("a ```` b"), "`````\na ```` b\n`````");
    }
}
