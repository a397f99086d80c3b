//! The manual agrees with the product.

use std::path::{Path, PathBuf};

use regex::Regex;
use wreck_it_testkit::Sandbox;

use crate::{BINARY, configure};

fn workspace() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Each with its text.
fn pages() -> Vec<(PathBuf, String)> {
    let in_docs =
        std::fs::read_dir(workspace().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let others = ["README.md", "CONTRIBUTING.md", "CHANGELOG.md", "skills/wreck-it/SKILL.md"]
        .map(|name| workspace().join(name));
    let pages =
        in_docs.filter(|page| page.extension().is_some_and(|end| end == "md")).chain(others);
    pages.map(|page| (page.clone(), std::fs::read_to_string(page).unwrap())).collect()
}

fn blocks(language: &str) -> Vec<String> {
    let block = Regex::new(&format!(r"(?ms)^ *```{language}\n(.*?)^ *```$")).unwrap();
    pages()
        .iter()
        .flat_map(|(_, text)| block.captures_iter(text).map(|found| found[1].to_owned()))
        .collect()
}

#[test]
fn generated_files_are_up_to_date() {
    let repo = Sandbox::new(BINARY);
    repo.sh("wreck-it generate docs fresh");
    for name in repo.sh("ls fresh").lines() {
        let is_same =
            repo.read(format!("fresh/{name}")) == repo.read(workspace().join("docs").join(name));
        assert!(is_same, "docs/{name} is stale; run `cargo run -- generate docs docs`");
    }
    repo.run("wreck-it completions zsh").exits(0).says("--max-cost");
    repo.run("wreck-it generate man man; cat man/wreck-it-tasks-add.1").exits(0).says("depends");
}

#[test]
fn each_example_of_settings_or_of_a_plan_is_accepted() {
    let repo = Sandbox::new(BINARY);
    let plans = [("json", "tasks.json"), ("markdown", "plan.md")];
    for (block, file) in plans
        .iter()
        .flat_map(|&(language, file)| blocks(language).into_iter().map(move |it| (it, file)))
    {
        repo.write(file, &block);
        let file = if block.contains("Status:") {
            repo.sh("mkdir -p specs; cp plan.md specs; echo specs")
        } else {
            file.to_owned()
        };
        let is_a_plan = file != "tasks.json" || block.contains("\"id\"");
        assert!(
            !is_a_plan
                || repo
                    .run(&format!("wreck-it tasks validate -t {file}"))
                    .stdout
                    .contains("is valid"),
            "{block}"
        );
    }
    for block in blocks("toml") {
        configure(&repo, &block);
        let said = repo.run("wreck-it doctor").output();
        assert!(
            said.contains("ok    config") || block.contains("[dependencies]"),
            "{block}\n{said}"
        );
    }
}

#[test]
fn each_command_in_an_example_has_its_flags() {
    let (repo, mut tried) = (Sandbox::new(BINARY), 0);
    let (command, flag) = (
        Regex::new(r"(?m)^ *wreck-it ((?:tasks |template )?[a-z-]+)([^#'\n]*)").unwrap(),
        Regex::new(r" --[a-z-]+").unwrap(),
    );
    for found in blocks("sh").iter().flat_map(|block| command.captures_iter(block)) {
        let help = repo.sh(&format!("wreck-it {} --help", &found[1]));
        assert!(
            flag.find_iter(&found[2]).all(|flag| help.contains(flag.as_str())),
            "{}",
            &found[0]
        );
        tried += 1;
    }
    assert!(tried > 20);
}

#[test]
fn each_link_leads_somewhere() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]+))?\)").unwrap();
    let anchor = |line: &str| {
        line.trim_start_matches(['#', ' '])
            .to_lowercase()
            .replace(' ', "-")
            .replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    for (page, text) in pages() {
        for found in link.captures_iter(&text) {
            let target =
                if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let has_heading = |wanted: regex::Match| {
                let text = std::fs::read_to_string(&target).unwrap();
                text.lines().any(|line| line.starts_with('#') && anchor(line) == wanted.as_str())
            };
            assert!(
                target.exists() && found.get(2).is_none_or(has_heading),
                "{} in {}",
                &found[0],
                page.display()
            );
        }
    }
}

#[test]
fn bash_completes_the_flags_of_a_subcommand() {
    let repo = Sandbox::new(BINARY);
    repo.link_tools(&["bash"]);
    let typed = "COMP_WORDS=(wreck-it tasks set-status --task-f); COMP_CWORD=3; _wreck__it wreck-it --task-f set-status";
    let line = format!("wreck-it completions bash > c; bash -c '. ./c; {typed}; echo $COMPREPLY'");
    assert_eq!(repo.sh(&line), "--task-file");
}
