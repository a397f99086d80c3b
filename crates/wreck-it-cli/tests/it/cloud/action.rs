//! The GitHub Action's scripts.

use wreck_it_testkit::Sandbox;

use super::Hosted;
use crate::BINARY;

const ACTION: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../action");

#[test]
fn inputs_reach_the_run_as_text_and_outputs_come_back() {
    let mut hosted = Hosted::with("a b");
    hosted.repo.set_env("INPUT_VERIFY_COMMAND", r#"test "a  b" != '$(touch "$OUT/injected")'"#);
    let variables =
        r#"RUNNER_TEMP="$OUT" GITHUB_OUTPUT="$OUT/outputs" GITHUB_STEP_SUMMARY="$OUT/summary""#;
    let install = format!(r#"mkdir -p "$OUT/wreck-it/bin"; ln -s '{BINARY}' "$OUT/wreck-it/bin""#);
    let inputs = "INPUT_MODEL_PROVIDER=github-models INPUT_STATE_BRANCH=ours INPUT_RALPH=";
    hosted
        .job(&format!("{install}; {variables} {inputs} sh '{ACTION}/run.sh'"))
        .exits(0)
        .says(r#"test "a  b" != '$(touch"#);
    let read = |name| hosted.repo.read(hosted.repo.out.join(name));
    assert_eq!(read("outputs"), "completed=0\nin_flight=1\nfailed=0\nremaining=2\n");
    assert!(
        read("summary").contains("https://github.example/1")
            && !hosted.repo.out.join("injected").exists()
    );
    hosted.origin("git rev-parse ours");
}

#[test]
fn a_release_is_used_only_with_the_right_checksum_and_any_other_ref_is_built() {
    let repo = Sandbox::new(BINARY);
    repo.link_tools(&["gzip", "sha256sum", "tar"]);
    repo.script_tool("uname", r#"[ $1 = -s ] && echo Linux || echo x86_64"#);
    repo.script_tool(
        "curl",
        r#"for url; do :; done; cp "$OUT/${url#https://host/o/n/releases/download/}" ."#,
    );
    repo.script_tool("cargo", r#"echo "cargo $* token=$GITHUB_TOKEN""#);
    repo.sh(r#"mkdir "$OUT/v1"; cd "$OUT/v1"; name=wreck-it-x86_64-unknown-linux-gnu; mkdir $name; echo real > $name/wreck-it
        tar czf $name.tar.gz $name; sha256sum $name.tar.gz > $name.tar.gz.sha256"#);
    let install = |reference| {
        let variables = r#"RUNNER_TEMP="$OUT" GITHUB_SERVER_URL=https://host ACTION_REPOSITORY=o/n GITHUB_ACTION_PATH=/a GITHUB_TOKEN=t"#;
        repo.run(&format!(r#"rm -rf "$OUT/wreck-it"; {variables} ACTION_REF={reference} sh '{ACTION}/install.sh' && cat "$OUT"/wreck-it/bin/*"#))
    };
    install("v1").exits(0).says("real");
    install("main").says("cargo install --locked").says("/a/../crates/wreck-it-cli token=\n");
    repo.sh(r#"echo more >> "$OUT"/v1/wreck-it-x86_64-unknown-linux-gnu.tar.gz"#);
    assert!(!install("v1").exits(1).stdout.contains("cargo"));
}
