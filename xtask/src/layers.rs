//! The layering of the crates, as docs/architecture.md draws it.

use anyhow::{Result, ensure};
use cargo_metadata::DependencyKind;

/// From the bottom up. A crate may depend only on rows below its own.
const LAYERS: &[&[&str]] = &[
    &["core"],
    &["scheduler", "host"],
    &["store"],
    &["engine", "providers", "cloud"],
    &["tui", "mcp", "report"],
    &["cli"],
];

/// Third-party crates that only these of ours may use.
const CONFINED: &[(&str, &[&str])] = &[
    ("askama", &["report"]),
    ("clap", &["cli"]),
    ("gix", &["host"]),
    ("landlock", &["host"]),
    ("octocrab", &["cloud"]),
    ("process-wrap", &["host"]),
    ("ratatui", &["tui"]),
    ("reqwest", &["host", "providers", "cloud", "report"]),
    ("rmcp", &["mcp"]),
    ("rustix", &["host"]),
    ("tokio", &["host", "engine", "providers", "cloud", "tui", "mcp", "report", "cli"]),
];

pub(crate) fn check() -> Result<()> {
    let metadata = crate::shell::metadata()?;
    let mut faults = Vec::new();
    for package in metadata.packages.iter().filter(|package| package.publish.is_none()) {
        let dependencies = package
            .dependencies
            .iter()
            .filter(|dependency| dependency.kind != DependencyKind::Development);
        faults.extend(dependencies.filter_map(|dependency| fault(&package.name, &dependency.name)));
    }
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    println!("the crates are layered as they should be");
    Ok(())
}

fn fault(package: &str, dependency: &str) -> Option<String> {
    let name = package.trim_start_matches("wreck-it-");
    let row = |name| LAYERS.iter().position(|row| row.contains(&name));
    let Some(own_row) = row(name) else { return Some(format!("{package} is in no layer")) };
    let is_allowed = match dependency.strip_prefix("wreck-it-") {
        Some(ours) => row(ours).is_some_and(|row| row < own_row),
        None => CONFINED
            .iter()
            .all(|(confined, users)| *confined != dependency || users.contains(&name)),
    };
    (!is_allowed).then(|| format!("{package} must not depend on {dependency}"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_downward_dependencies_are_allowed() {
        for (package, dependency, allowed) in [
            ("wreck-it-engine", "wreck-it-store", true),
            ("wreck-it-engine", "wreck-it-providers", false),
            ("wreck-it-host", "wreck-it-testkit", false),
            ("wreck-it-core", "serde", true),
            ("wreck-it-core", "tokio", false),
            ("wreck-it-new", "serde", false),
        ] {
            assert_eq!(
                super::fault(package, dependency).is_none(),
                allowed,
                "{package} on {dependency}"
            );
        }
    }
}
