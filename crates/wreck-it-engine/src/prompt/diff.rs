//! Cuts a patch to a size that a model can review.

use std::borrow::Cow;

pub(super) const PROMPT_BYTES: usize = 60_000;

const START: &str = "diff --git ";
/// The ends of the names of files that tools write.
const GENERATED: &[&str] = &[
    ".lock",
    "-lock.json",
    "-lock.yaml",
    "shrinkwrap.json",
    "go.sum",
    ".min.js",
    ".min.css",
    ".map",
    ".svg",
];
/// A generated file's change is worth showing only if it is this small.
const GENERATED_BYTES: usize = 2_000;

/// Lock files and the like go first. Then the largest files are cut to an equal share, so that a
/// small change is never lost behind a large one.
pub(super) fn cut(patch: &str, most: usize) -> String {
    let starts =
        patch.match_indices(START).map(|(at, _)| at).filter(|&at| patch[..at].ends_with('\n'));
    let bounds: Vec<_> = [0].into_iter().chain(starts).chain([patch.len()]).collect();
    let files = bounds.windows(2).map(|pair| &patch[pair[0]..pair[1]]);
    let is_bulk = |file: &str| {
        let name = file.lines().next().unwrap_or_default().trim_end_matches('"');
        GENERATED.iter().any(|end| name.ends_with(end))
            && (file.len() > GENERATED_BYTES || patch.len() > most)
    };
    let files: Vec<_> =
        files.map(|file| (file, if is_bulk(file) { 0 } else { file.len() })).collect();
    let share = fair_share(files.iter().map(|&(_, wanted)| wanted).collect(), most);

    let mut shown = String::new();
    for (number, &(file, wanted)) in files.iter().enumerate() {
        if shown.len() > most + most / 4 {
            return shown + &format!("[… and {} more files …]\n", files.len() - number);
        }
        shown += &start_of(file, wanted.min(share));
    }
    shown
}

/// The most that each may have, so that all of them fit in `total`.
fn fair_share(mut sizes: Vec<usize>, mut total: usize) -> usize {
    sizes.sort_unstable();
    for (taken, &size) in sizes.iter().enumerate() {
        let share = total / (sizes.len() - taken);
        if size > share {
            return share;
        }
        total -= size;
    }
    usize::MAX
}

/// Whole lines, and always the first, which names the file.
fn start_of(file: &str, bytes: usize) -> Cow<'_, str> {
    if file.len() <= bytes {
        return file.into();
    }
    let end = file[..file.floor_char_boundary(bytes)].rfind('\n').or(file.find('\n')).unwrap_or(0);
    format!("{}\n[… {} lines left out …]\n", &file[..end], file[end..].lines().count() - 1).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(name: &str, lines: usize) -> String {
        format!("diff --git a/{name} b/{name}\n{}", "+diff --git in a line\n".repeat(lines))
    }

    #[test]
    fn lock_files_go_first_and_small_files_stay_whole() {
        let [lock, large, small] =
            [file("Cargo.lock", 500), file("large.rs", 500), file("small.rs", 5)];
        let without_lock = format!(
            "diff --git a/Cargo.lock b/Cargo.lock\n[… 500 lines left out …]\n{large}{small}"
        );
        let patch = [lock, large.clone(), small.clone()].concat();
        assert_eq!(cut(&patch, 20_000), without_lock);
        let tight = cut(&patch, 2_000);
        assert!(tight.len() < 2_200 && tight.ends_with(&small) && tight.contains(&large[..1_500]));
    }

    #[test]
    fn very_many_files_still_fit() {
        let patch: String = (0..10_000).map(|number| file(&number.to_string(), 3)).collect();
        let shown = cut(&patch, 2_000);
        assert!(shown.len() < 3_000 && shown.ends_with("more files …]\n"));
    }
}
