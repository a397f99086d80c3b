//! Three dependent tasks in each project. The first try at the second breaks one of its own tests.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::json;
use wreck_it_testkit::{ModelServer, Sandbox, Turn};

use super::{Trial, programs};
use crate::shell::{cached, link_rust, sh, workspace};

#[derive(Clone)]
struct Project {
    name: &'static str,
    /// Has the project in `source`.
    download: PathBuf,
    /// Makes the checkout as its developers would have it. `$DOWNLOAD` is the folder above.
    setup: &'static str,
    /// Puts the language's tools on PATH.
    link_tools: fn(&Sandbox) -> Result<()>,
    /// How wreck-it is started. Claude Code takes different flags from root and from others.
    run: &'static str,
    /// The check that wreck-it has to find by itself.
    check: &'static str,
    /// What the model has the agent do for each task.
    edits: [&'static str; 3],
    /// What it does in place of the second, until its prompt names the test that this breaks.
    mistake: &'static str,
    broken_test: &'static str,
    /// Shows that the checkout has all three changes.
    proof: &'static str,
}

pub(super) fn install() -> Result<Trial> {
    let (claude, projects) = (programs::download()?.join("claude"), [python()?, rust()?]);
    Ok(Box::new(move |wreck_it| {
        projects.iter().try_for_each(|project| project.run(wreck_it, &claude))
    }))
}

/// Installed in editable mode, so a check that looked at the checkout would miss the mistake.
fn python() -> Result<Project> {
    let download = cached(
        "itsdangerous",
        "python3 -m pip download --quiet --no-deps --no-binary itsdangerous itsdangerous==2.2.0
         python3 -m pip download --quiet --dest wheels pytest==8.3.5 freezegun==1.5.1 flit_core==3.12.0
         mkdir source; tar -xzf itsdangerous-2.2.0.tar.gz -C source --strip-components 1",
    )?;
    Ok(Project {
        name: "itsdangerous 2.2.0 (Python)",
        setup: r#"echo .venv > .gitignore && git add -A && git commit -qm Import && python3 -m venv .venv &&
            .venv/bin/pip install --quiet --no-index --find-links "$DOWNLOAD/wheels" pytest freezegun -e ."#,
        link_tools: link_python,
        run: "wreck-it run --headless",
        check: "pytest",
        edits: [
            r#"printf '\n\ndef unpadded(data):\n    return data.rstrip(b"=")\n' >> src/itsdangerous/encoding.py"#,
            r#"sed -i 's/return \(base64.urlsafe_b64encode\|unpadded\)(string).*/return unpadded(base64.urlsafe_b64encode(string))/' src/itsdangerous/encoding.py"#,
            r#"printf 'from itsdangerous.encoding import unpadded\n\n\ndef test_unpadded():\n    assert unpadded(b"a==") == b"a"\n' > tests/test_unpadded.py"#,
        ],
        mistake: "sed -i 's/return base64.urlsafe_b64encode(string).*/return unpadded(string)/' src/itsdangerous/encoding.py",
        broken_test: "TestURLSafeTimedSerializer::test_max_age",
        proof: ".venv/bin/pytest -q -p no:cacheprovider tests/test_unpadded.py && grep -q 'unpadded(base64' src/itsdangerous/encoding.py",
        download,
    })
}

/// The interpreter itself, since a version manager's stand-in for it needs the user's HOME.
fn link_python(sandbox: &Sandbox) -> Result<()> {
    let python = sh(workspace(), "python3 -c 'import sys; print(sys.executable)'")?;
    sandbox.link_tool(&Path::new(&python).with_file_name("python3"));
    Ok(())
}

fn rust() -> Result<Project> {
    let download = cached(
        "strsim",
        r#"mkdir src; touch src/lib.rs
           printf '[package]\nname = "x"\nedition = "2024"\n[dependencies]\nstrsim = "=0.11.1"\n[workspace]\n' > Cargo.toml
           cargo vendor --quiet > /dev/null; mv vendor/strsim source"#,
    )?;
    Ok(Project {
        name: "strsim 0.11.1 (Rust)",
        setup: "printf 'target\\nCargo.lock\\n' > .gitignore && git add -A && git commit -qm Import",
        link_tools: link_rust,
        run: "unshare --user --map-user=1000 --map-group=1000 wreck-it run --headless",
        check: "cargo test",
        edits: [
            r"printf '\n/// Whether two items differ.\npub fn differ<A: PartialEq<B>, B>(a: &A, b: &B) -> bool {\n    a != b\n}\n' >> src/lib.rs",
            r"sed -i 's/if x != y {\|if !differ(&x, &y) {/if differ(\&x, \&y) {/' src/lib.rs",
            r"printf '#[test]\nfn differs() {\n    assert!(strsim::differ(&1, &2));\n}\n' > tests/differ.rs",
        ],
        mistake: r"sed -i 's/if x != y {/if !differ(\&x, \&y) {/' src/lib.rs",
        broken_test: "tests::hamming_same",
        proof: "cargo test --quiet --test differ && grep -q 'if differ(&x, &y)' src/lib.rs",
        download,
    })
}

impl Project {
    fn run(&self, wreck_it: &Path, claude: &Path) -> Result<()> {
        let project = self.clone();
        let model = ModelServer::start(move |request| {
            let task = ["add", "use", "test"]
                .iter()
                .position(|id| request.prompt.contains(&format!("Your task: {id}")));
            match task.filter(|_| request.results.is_empty()) {
                Some(1) if !request.prompt.contains(project.broken_test) => {
                    Turn::Shell(project.mistake.to_owned())
                }
                Some(task) => Turn::Shell(project.edits[task].to_owned()),
                None => Turn::Say("Done. All tests pass.".to_owned()),
            }
        });
        let mut repo = programs::sandbox(wreck_it, claude, &model)?;
        (self.link_tools)(&repo)?;
        repo.set_env("DOWNLOAD", &self.download);
        repo.sh(&format!(r#"cp -R "$DOWNLOAD/source/." . && {}"#, self.setup));
        repo.tasks_json(&json!([
            {"id": "add", "description": "Add a helper function"},
            {"id": "use", "description": "Use the helper in the existing code", "depends_on": ["add"]},
            {"id": "test", "description": "Test the helper", "depends_on": ["use"]},
        ]));

        println!("\n=== {}", self.name);
        let run = repo.run(self.run);
        println!("{}", run.output());
        run.exits(0)
            .says(&format!("[use] attempt failed: `{}` failed", self.check))
            .says("4 attempts, 8000 tokens in, 400 out, $");
        ensure!(repo.landed() == "add use test", "landed: {}", repo.landed());
        ensure!(repo.sh("git status --porcelain") == "?? tasks.json", "the checkout is not clean");
        ensure!(
            model.requests().iter().any(|request| request.prompt.contains(self.broken_test)),
            "the model never saw the failure"
        );
        repo.run("wreck-it show use").says("> Bash sed -i");
        repo.sh(self.proof);
        Ok(())
    }
}
