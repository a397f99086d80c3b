//! Outputs and inputs.

use serde_json::json;

use crate::{RUN, cast, configure, was_told};

#[test]
fn inputs_are_at_their_path_whole_and_are_not_committed_by_their_reader() {
    let output = |name: &str, path: &str| json!({"kind": "file", "name": name, "path": path});
    let tasks = json!([
        {"id": "a", "description": "A", "outputs": [output("big", "big.txt"), output("raw", "./out/raw.bin"), output("note", ".wreck-it/note.md")]},
        {"id": "b", "description": "B", "inputs": ["a/big", "a/raw", "a/note"]},
    ]);
    let agent = r#"case $ID:$ROLE in
        *:critic) [ $K = 1 ] && reject More || approve ;;
        a:*) [ $K = 2 ] || { mkdir out .wreck-it; yes | head -n 20000 > big.txt; printf '\377\000' > out/raw.bin; echo small > .wreck-it/note.md; } ;;
        b:*) rm -f .gitignore; { wc -c < big.txt; wc -c < out/raw.bin; cat .wreck-it/note.md; } >> seen ;;
    esac"#;
    let repo = cast(&tasks, agent);
    repo.commit(&[(".gitignore", "/out\n")]);
    repo.run(&format!("{RUN} --reflection-rounds 2")).exits(0);
    assert_eq!(
        (repo.read("seen"), repo.committed().as_str()),
        ("40000\n2\nsmall\n".repeat(2), "README.md big.txt seen")
    );
    was_told(
        &repo,
        "b:implementer:1",
        &["a/big is in big.txt (40000 bytes)", "a/note, in .wreck-it/note.md:\n```\nsmall"],
    );
}

#[test]
fn a_missing_invalid_or_escaping_output_fails_the_attempt() {
    for (kind, agent, message) in [
        ("file", "true", "is missing"),
        ("file", "ln -s \"$REPO/README.md\" out", "is missing"),
        ("json", "echo '{' > out", "is not valid JSON"),
        ("summary", "echo > out", "is empty"),
    ] {
        let repo = cast(
            &json!([{"id": "a", "description": "A", "outputs": [{"kind": kind, "name": "o", "path": "out"}]}]),
            &format!("echo > a; {agent}"),
        );
        configure(&repo, "max_retries = 0");
        repo.run(RUN).exits(1).says(&format!("the output out {message}"));
    }
}
