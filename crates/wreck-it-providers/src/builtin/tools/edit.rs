//! Replaces exact text in a file, and leaves every other byte as it was.

use bstr::ByteSlice;

/// How much of a line is compared when looking for the nearest.
const COMPARED_CHARS: usize = 200;

/// The new file, and the number of places that changed.
pub(super) fn replace(
    file: &[u8],
    old: &str,
    new: &str,
    all: bool,
) -> Result<(Vec<u8>, usize), String> {
    if old.is_empty() {
        return Err("old is empty. To make a file, use write.".to_owned());
    }
    // Models write \n whatever the file has.
    let is_crlf = file.lines_with_terminator().next().is_some_and(|line| line.ends_with(b"\r\n"));
    let with_crlf = |text: &str| text.replace("\r\n", "\n").replace('\n', "\r\n");
    let (old, new) = match is_crlf && file.contains_str(with_crlf(old)) {
        true => (with_crlf(old), with_crlf(new)),
        false => (old.to_owned(), new.to_owned()),
    };
    match file.find_iter(&old).count() {
        0 => Err(format!("old is not in the file. {}", nearest(file, &old))),
        count if count == 1 || all => Ok((file.replace(&old, &new), count)),
        count => Err(format!(
            "old is in the file {count} times. Include more of the text around it, or set all."
        )),
    }
}

/// The lines around the one that is most like the longest line of `old`.
fn nearest(file: &[u8], old: &str) -> String {
    let gist = |line: &str| line.trim().chars().take(COMPARED_CHARS).collect::<String>();
    let (offset, wanted) =
        old.lines().map(gist).enumerate().max_by_key(|(_, line)| line.len()).unwrap_or_default();
    let likeness =
        file.lines().map(|line| strsim::sorensen_dice(&gist(&line.to_str_lossy()), &wanted));
    let best = likeness.enumerate().reduce(|best, line| if line.1 > best.1 { line } else { best });
    let Some((best, _)) = best.filter(|&(_, likeness)| likeness > 0.0) else {
        return "Nothing is like it.".to_owned();
    };
    let first = best.saturating_sub(offset + 1);
    let lines: Vec<_> = file
        .lines()
        .skip(first)
        .take(old.lines().count() + 2)
        .map(ByteSlice::to_str_lossy)
        .collect();
    format!("The nearest text, from line {}, is:\n{}", first + 1, lines.join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_match_changes() {
        for (file, old, new, all, expected) in [
            (&b"a\nb\n"[..], "b", "c", false, &b"a\nc\n"[..]),
            (b"\xef\xbb\xbfa\r\nb\r\n\xe9", "a\nb", "x\ny", false, b"\xef\xbb\xbfx\r\ny\r\n\xe9"),
            (b"a\r\nb\nc\n", "b\nc", "d", false, b"a\r\nd\n"),
            (b"a a", "a", "b", true, b"b b"),
        ] {
            assert_eq!(replace(file, old, new, all).unwrap().0.as_bstr(), expected.as_bstr());
        }
    }

    #[test]
    fn a_miss_says_why() {
        let file = b"one\ntwo\nfn main() {\n\tgreet(\"world\");\n}\nthree\nfour\n";
        let why = |old| replace(file, old, "", false).unwrap_err();
        assert!(
            why("fn main() {\n    greet('world');")
                .ends_with("from line 2, is:\ntwo\nfn main() {\n\tgreet(\"world\");\n}")
        );
        assert!(why("o").contains("4 times") && why("").contains("empty"));
    }
}
