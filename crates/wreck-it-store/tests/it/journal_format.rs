//! `formats/journal-N.jsonl` is what a release wrote. Such a file is never edited, and must open
//! in every later release.

use wreck_it_core::{Entry, History, Outcome, Proof, Status};

#[test]
fn format_1_opens_whole() {
    let mut history = History::default();
    for line in include_str!("formats/journal-1.jsonl").lines().skip(1) {
        let entry: Entry = serde_json::from_str(line).unwrap();
        history.apply(&entry);
    }
    let record = |id: &str| history.task(&id.parse().unwrap()).unwrap();
    let commands = vec!["test ! -f bad.txt".to_owned()];
    assert_eq!(record("good").completion.as_ref().unwrap().proof, Proof::Verified { commands });
    assert_eq!((record("bad").status, record("bad").failures), (Status::Failed, 1));
    assert!(
        matches!(&record("bad").attempts[0].outcome, Outcome::Ended(_, Some(kept)) if kept.reference.ends_with("/bad/2"))
    );
    assert_eq!(record("aside").status, Status::Skipped);
}
