//! A security gate with the real `cargo audit` and `npm audit`, against advisories that are made up.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use serde_json::json;
use wreck_it_testkit::Sandbox;

use super::Trial;
use crate::shell::{cached, link_rust};

const ADVISORY: &str = r#"```toml
[advisory]
id = "RUSTSEC-2020-9999"
package = "itoa"
date = "2020-01-01"
cvss = "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H"
[versions]
patched = [">= 1.0.1"]
```

# A made-up fault

Only for this trial.
"#;

pub(super) fn install() -> Result<Trial> {
    let install =
        "micromamba create --yes --quiet --prefix ./env --channel conda-forge cargo-audit=0.22.1";
    let cargo_audit: PathBuf = cached("cargo-audit", install)?.join("env/bin/cargo-audit");
    Ok(Box::new(move |wreck_it| rust(wreck_it, &cargo_audit).and_then(|()| node(wreck_it))))
}

fn rust(wreck_it: &Path, cargo_audit: &Path) -> Result<()> {
    let repo = super::sandbox(wreck_it)?;
    link_rust(&repo)?;
    repo.link_tool(cargo_audit);
    // The scanner looks only at packages from the default registry, which this lock file names.
    let ours = std::fs::read_to_string(crate::shell::workspace().join("Cargo.lock"))?;
    let source = ours.lines().find(|line| line.starts_with("source = ")).unwrap_or_default();
    repo.commit(&[(
        "Cargo.lock",
        &format!("version = 3\n[[package]]\nname = \"itoa\"\nversion = \"1.0.0\"\n{source}\n"),
    )]);
    gate(&repo, "cargo audit", "itoa 1.0.0 (critical): A made-up fault", "Cargo.lock", || {
        repo.write(repo.home.join(".cargo/advisory-db/crates/itoa/RUSTSEC-2020-9999.md"), ADVISORY);
        repo.write(
            repo.home.join(".cargo/audit.toml"),
            "[database]\nfetch = false\nstale = true\n[yanked]\nenabled = false",
        );
    })
}

fn node(wreck_it: &Path) -> Result<()> {
    let registry = tiny_http::Server::http("127.0.0.1:0").map_err(|error| anyhow!(error))?;
    let repo = super::sandbox(wreck_it)?;
    for tool in ["node", "npm"] {
        repo.link_tool(&which::which(tool)?);
    }
    let needs = json!({"dependencies": {"pad": "1.0.0"}});
    let lock = json!({"lockfileVersion": 3, "packages": {"": needs, "node_modules/pad": {"version": "1.0.0"}}});
    repo.commit(&[("package.json", &needs.to_string()), ("package-lock.json", &lock.to_string())]);
    let use_registry = |address: String| {
        repo.write(
            repo.home.join(".npmrc"),
            &format!("registry=http://{address}/\nfetch-retries=0"),
        )
    };
    use_registry("127.0.0.1:9".to_owned());
    let address = registry.server_addr().to_string();
    std::thread::spawn(move || {
        let advisory = json!({"id": 1, "title": "A made-up fault", "severity": "high", "vulnerable_versions": "<1.0.1"});
        let versions = json!({"name": "pad", "versions": {"1.0.0": {"version": "1.0.0"}, "1.0.1": {"version": "1.0.1"}}});
        for request in registry.incoming_requests() {
            let body = if request.url().ends_with("/bulk") {
                &json!({"pad": [advisory]})
            } else {
                &versions
            };
            let _ = request.respond(tiny_http::Response::from_string(body.to_string()));
        }
    });
    gate(&repo, "npm audit", "(high): A made-up fault", "package.json package-lock.json", || {
        use_registry(address)
    })
}

/// With no advisories to be had the gate fails. With them it finds the fault, and passes once an
/// agent has raised the version in `files`.
fn gate(
    repo: &Sandbox,
    scanner: &str,
    finding: &str,
    files: &str,
    supply_advisories: impl FnOnce(),
) -> Result<()> {
    let output = json!({"kind": "json", "name": "found", "path": ".wreck-it/found.json"});
    repo.tasks_json(&json!([
        {"id": "scan", "description": "Audit", "role": "security_gate", "outputs": [output], "max_retries": 0},
        {"id": "mend", "description": "Mend it", "inputs": ["scan/found"]},
    ]));
    repo.write(".wreck-it/config.toml", "setup_command = 'true'");
    let run = format!(
        "wreck-it run --agent-command 'grep -q made-up .wreck-it/found.json && sed -i s/1.0.0/1.0.1/g {files}'"
    );
    repo.run(&run).exits(1).says(&format!("`{scanner}` gave no report"));
    supply_advisories();
    let run = repo.run(&format!("wreck-it retry scan && {run}"));
    println!("\n=== {scanner}\n{}", run.output());
    run.exits(0).says(finding).says("nothing serious found");
    ensure!(repo.landed() == "mend", "landed: {}", repo.landed());
    Ok(())
}
